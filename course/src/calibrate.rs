//! `episodes calibrate`: measures the constants that an estimate needs of a card.

use std::path::PathBuf;

use anyhow::{Context, Result};
use common::calibrate;
use common::gpu::Gpu;
use common::record::store::{Destination, today};

#[derive(clap::Args)]
pub struct Options {
    /// The file to write, or a folder in which to name one after the card
    #[arg(long, value_name = "PATH", default_value = ".")]
    output: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let gpu =
        Gpu::get().context("calibrating needs the card itself; `episodes estimate` does not")?;
    let destination = Destination::open(&options.output, gpu.card())?;
    let card = calibrate::card(gpu, &today())?;
    let path = destination.save(&card)?;
    let (constants, path) = (calibrate::describe(&card), path.display());
    terminal::print(format_args!(
        "{constants}\n\nWrote {path}. Use it with `episodes estimate FILE --card {path}`."
    ))
}
