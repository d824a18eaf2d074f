//! What `episodes check` does, from a file and its options to the verdict.

use std::path::Path;

use anyhow::Result;
use checker::Checked;
use kernel_file::{Builder, KernelFile, Options, read_options};
use launch::Expect;

/// The options name files as if the command ran in `folder`.
pub fn check_in(folder: &Path, file: &Path, options: &str, builder: Builder) -> Result<Checked> {
    let Options { mut launch, size, order } = read_options(options)?;
    launch.include_folders.iter_mut().for_each(|it| *it = folder.join(&*it));
    if let Some(Expect::Reference(reference)) = &mut launch.expect {
        *reference = folder.join(&*reference);
    }
    let file = KernelFile::open(file, &launch, builder)?;
    let workload = file.workload()?;
    let mut check = file.check(&*workload, size)?;
    check.budget.order = order;
    file.compile()?.check(&check)
}
