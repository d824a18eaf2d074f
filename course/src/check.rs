//! `episodes check`: from a file and some options to a verdict.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use checker::trace::Cell;
use checker::{Checked, Workload};
use common::DeviceChoice;
use compiler::{Compiler, Source};
use diagnostic::Verdict;
use kernel_file::KernelFile;
use launch::{Build, Rejection};

use crate::student::{self, Known};

/// The hidden command that compiles under limits.
pub const WORKER: &str = "compile-worker";

#[derive(clap::Args)]
pub struct Options {
    /// A .cu or .ptx file
    file: PathBuf,
    #[command(flatten)]
    check: kernel_file::Options,
    /// Show which thread wrote this cell of the output, and where its value came from
    #[arg(long, value_name = "ROW,COL", allow_hyphen_values = true)]
    cell: Option<Cell>,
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
    let mut checked = match student::exercise_of(&options.file, &options.check.launch)? {
        Some(known) => check_exercise(&known, options)?,
        None => check_file(options)?,
    };
    if let Some(cell) = options.cell {
        follow(&mut checked, cell)?;
    }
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
    let file = KernelFile::open(&options.file, &options.check.launch, build)?;
    let workload = file.workload()?;
    let mut check = file.check(&*workload, options.check.size)?;
    check.budget.order = options.check.order;
    if let Some(shape) = options.check.size.filter(|_| workload.moves().is_some()) {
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
    attempt.order = options.check.order;
    let mut checked = match options.check.size {
        Some(shape) => attempt.check(shape, true)?,
        None => attempt.check_at_every_size()?,
    };
    // One line of estimate cannot stand for several launches.
    let for_speed =
        attempt.plan_for_speed(options.check.size).ok().filter(|it| it.earlier.is_empty());
    if checked.verdict == Verdict::Ok && for_speed.is_some() {
        checked.for_speed = for_speed;
        confirm(&mut checked, attempt.workload(), options.device)?;
    }
    Ok(checked)
}

/// Adds a cell's way to the report. A fault matters more than a cell that cannot be followed.
fn follow(checked: &mut Checked, cell: Cell) -> Result<()> {
    match checked.tracer().and_then(|tracer| tracer.cell(cell)) {
        Ok(trace) => checked.cell = Some(trace),
        Err(why) if checked.verdict == Verdict::Ok => return Err(why),
        Err(why) => terminal::note(terminal::printable(&format!("--cell is left out: {why:#}"))),
    }
    Ok(())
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

/// This program again, to run one of its hidden commands.
pub fn worker(name: &str) -> Result<Command> {
    let mut worker =
        Command::new(std::env::current_exe().context("cannot find this program's own file")?);
    worker.arg(name);
    Ok(worker)
}
