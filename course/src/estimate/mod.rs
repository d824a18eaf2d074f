//! `episodes estimate`: how fast a kernel would be, and what holds it back.

mod beside_check;
mod text;

use std::path::PathBuf;

use anyhow::{Context, Result};
use common::Shape;
use common::estimate::{card, default_card};
use estimate::Estimate;
use serde::Serialize;

pub use beside_check::WithEstimate;

use kernel_file::KernelFile;

#[derive(clap::Args)]
pub struct Options {
    /// A .cu or .ptx file
    file: PathBuf,
    #[command(flatten)]
    launch: launch::Launch,
    /// The input matrix [default: the file's own, or else 8192]
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    size: Option<Shape>,
    /// The card: h100, h200, or a file from `episodes calibrate` [default: EPISODES_CARD, or h100]
    #[arg(long, value_name = "h100|h200|FILE.json")]
    card: Option<PathBuf>,
    /// Print JSON instead of bars
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    format_version: u32,
    /// Always true, so that no reader of the JSON takes its time for a measurement.
    estimated: bool,
    kernel: &'a str,
    #[serde(flatten)]
    shape: Shape,
    grid: [u32; 3],
    block: [u32; 3],
    #[serde(flatten)]
    estimate: &'a Estimate,
}

pub fn run(options: &Options) -> Result<()> {
    let card = options.card.as_deref().map_or_else(|| default_card(None), card)?;

    let name = options.file.to_string_lossy();
    let progress = terminal::spinner(format!("estimating {}", terminal::printable(&name)));
    let plan = match crate::student::exercise_of(&options.file, &options.launch)? {
        Some(known) => known.attempt()?.plan_for_speed(options.size)?,
        None => {
            let file = KernelFile::open(&options.file, &options.launch, crate::check::build)?;
            file.compile()?.plan_for_speed(&file.check(&checker::Unjudged, options.size)?)?
        }
    };
    let estimate = common::estimate::of(&plan, &card).context("there is no estimate")?;
    drop(progress);

    if !options.json {
        return terminal::print(text::Page::new(&options.file, &plan, &estimate)?);
    }
    terminal::print_json(&Report {
        format_version: 1,
        estimated: true,
        kernel: plan.program.name(),
        shape: plan.shape,
        grid: plan.grid,
        block: plan.block,
        estimate: &estimate,
    })
}
