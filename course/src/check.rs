//! `episodes check`: from a file and some options to a verdict.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use common::check::{Checked, Job, Verdict};
use common::{DeviceChoice, Shape};
use compiler::{Compiled, Compiler, Source};

use crate::estimate::WithEstimate;
use crate::request::KernelOptions;

const DEFAULT_SHAPE: Shape = Shape::square(256);

/// The hidden command that compiles under limits.
pub const WORKER: &str = "compile-worker";

#[derive(clap::Args)]
pub struct Options {
    /// A .cu or .ptx file
    file: PathBuf,
    #[command(flatten)]
    kernel: KernelOptions,
    /// The input matrix [default: 256]
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    size: Option<Shape>,
    /// Whether a sound kernel also runs on the GPU; the simulator always runs first
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// Print JSON instead of the annotated source
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<bool> {
    let (file, shape) =
        (options.kernel.open(&options.file)?, options.size.unwrap_or(DEFAULT_SHAPE));
    Job::new(file.geometry(), shape).validate()?;
    // An explicit request for the GPU fails before any work; otherwise it is opened only if needed.
    if options.device == DeviceChoice::Gpu {
        options.device.open()?;
    }

    let name = options.file.to_string_lossy();
    let progress = terminal::spinner(format!("checking {}", terminal::printable(&name)));
    let mut request = file.request(shape)?;
    request.shape_is_default = options.size.is_none();
    let subject = file.compile()?;
    let mut checked: Checked = subject.check(&request)?;
    if checked.verdict == Verdict::Ok
        && let Some(gpu) = options.device.open()?.0.gpu()
    {
        // An explicit request for the GPU gets the error instead.
        let may_skip = options.device != DeviceChoice::Gpu;
        match checked.program().and_then(|it| gpu.too_old_for(it)).filter(|_| may_skip) {
            Some(why) => terminal::note(format_args!("it is not run on the GPU: {why}")),
            None => checked.confirm_on(gpu)?,
        }
        if !checked.printed.is_empty() {
            terminal::note(
                "a kernel that prints is not run on the GPU; take out its printf to time it",
            );
        }
    }
    let report = WithEstimate::new(&checked, &subject, &request)?;
    drop(progress);

    if options.json {
        terminal::print_json(&report)?
    } else {
        terminal::print(&report)?
    }
    Ok(checked.verdict == Verdict::Ok)
}

/// Compiles anyone's source, within the limits on time and memory.
pub fn compile(source: &Source) -> Result<Compiled> {
    Compiler::get()?.compile_guarded(source, worker(WORKER)?)
}

/// This program again, to run one of its hidden commands.
pub fn worker(name: &str) -> Result<Command> {
    let mut worker =
        Command::new(std::env::current_exe().context("cannot find this program's own file")?);
    worker.arg(name);
    Ok(worker)
}
