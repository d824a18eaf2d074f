//! What `episodes check` does, from a file and its options to the verdict.

use std::path::Path;

use anyhow::Result;
use checker::Checked;
use clap::Parser;
use kernel_file::{Builder, KernelFile};
use launch::{Expect, Launch, Shape};

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Options {
    #[command(flatten)]
    launch: Launch,
    #[arg(long)]
    size: Option<Shape>,
}

/// The options name files as if the command ran in `folder`.
pub fn check_in(folder: &Path, file: &Path, options: &str, builder: Builder) -> Result<Checked> {
    let Options { mut launch, size } = Options::try_parse_from(options.split_whitespace())?;
    launch.include_folders.iter_mut().for_each(|it| *it = folder.join(&*it));
    if let Some(Expect::Reference(reference)) = &mut launch.expect {
        *reference = folder.join(&*reference);
    }
    let file = KernelFile::open(file, &launch, builder)?;
    let workload = file.workload()?;
    file.compile()?.check(&file.check(&*workload, size)?)
}
