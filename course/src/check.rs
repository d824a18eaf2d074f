//! `episodes check`: from a file and some options to a verdict.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use checker::{Checked, Workload};
use common::DeviceChoice;
use compiler::{Compiled, Compiler, Source};
use diagnostic::Verdict;
use kernel_file::KernelFile;
use launch::{Build, Launch, Rejection, Shape};
use simulator::Order;

use crate::student::{self, Known};

/// The hidden command that compiles under limits.
pub const WORKER: &str = "compile-worker";

#[derive(clap::Args)]
pub struct Options {
    /// A .cu or .ptx file
    file: PathBuf,
    #[command(flatten)]
    launch: Launch,
    /// The input matrix, or a vector's length [default: the file's own, or else several]
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    size: Option<Shape>,
    /// Run blocks and warps in this order only: forward, reverse, or a seed such as 1
    #[arg(long, value_name = "ORDER")]
    order: Option<Order>,
    /// Whether a sound kernel also runs on the GPU; the simulator always runs first
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// Print JSON instead of the annotated source
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<bool> {
    // An explicit request for the GPU fails before any work; otherwise it is opened only if needed.
    if options.device == DeviceChoice::Gpu {
        options.device.open()?;
    }

    let name = options.file.to_string_lossy();
    let progress = terminal::spinner(format!("checking {}", terminal::printable(&name)));
    let checked = match student::exercise_of(&options.file, &options.launch)? {
        Some(known) => check_exercise(&known, options)?,
        None => check_file(options)?,
    };
    let timed_on = checked.gpu.as_ref().map(|_| common::gpu::Gpu::get()).transpose()?;
    let report = estimate::WithEstimate::new(&checked, &common::estimate::default_card(timed_on)?);
    drop(progress);

    if options.json {
        terminal::print_json(&report)?
    } else {
        terminal::print(&report)?
    }
    Ok(checked.verdict == Verdict::Ok)
}

fn check_file(options: &Options) -> Result<Checked> {
    let file = KernelFile::open(&options.file, &options.launch, build)?;
    let workload = file.workload()?;
    let mut check = file.check(&*workload, options.size)?;
    check.budget.order = options.order;
    if let Some(shape) = options.size.filter(|_| workload.moves().is_some()) {
        common::ensure_it_can_be_simulated(&file.launch, shape)?;
    }
    let mut checked = file.compile()?.check(&check)?;
    if checked.verdict == Verdict::Ok {
        confirm(&mut checked, &*workload, options.device)?;
    }
    Ok(checked)
}

/// In a student's folder, the exercise says what is expected, and at which sizes.
fn check_exercise(known: &Known, options: &Options) -> Result<Checked> {
    let mut attempt = known.attempt()?;
    attempt.order = options.order;
    let mut checked = match options.size {
        Some(shape) => attempt.check(shape, true)?,
        None => attempt.check_at_every_size()?,
    };
    // One line of estimate cannot stand for several launches.
    let for_speed = attempt.plan_for_speed(options.size).ok().filter(|it| it.earlier.is_empty());
    if checked.verdict == Verdict::Ok && for_speed.is_some() {
        checked.for_speed = for_speed;
        confirm(&mut checked, attempt.workload(), options.device)?;
    }
    Ok(checked)
}

/// Validates and times a sound kernel on the GPU, if there is one that can run it.
fn confirm(checked: &mut Checked, workload: &dyn Workload, device: DeviceChoice) -> Result<()> {
    let Some(gpu) = device.open()?.0.gpu() else { return Ok(()) };
    let too_old = checked.plan().and_then(|plan| gpu.too_old_for(&plan.program));
    match too_old {
        // An explicit request for the GPU gets the error instead.
        Some(why) if device != DeviceChoice::Gpu => {
            terminal::note(format_args!("it is not run on the GPU: {why}"));
        }
        _ if !checked.printed.is_empty() => terminal::note(
            "a kernel that prints is not run on the GPU; take out its printf to time it",
        ),
        _ => drop(gpu.confirm(checked, workload)?),
    }
    Ok(())
}

/// Compiles anyone's source and describes its kernels, within the limits on time and memory.
pub fn build(source: &Source, kernel: Option<&str>) -> Result<Result<Build, Rejection>> {
    Compiler::get()?.build_guarded(source, kernel, worker(WORKER)?)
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
