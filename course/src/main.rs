//! The `episodes` command.

mod calibrate;
mod check;
mod doctor;
mod estimate;
mod grade;
mod student;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use common::RunOptions;

/// The hidden command that Nsight Compute is pointed at.
const PROFILE_WORKER: &str = "profile-worker";

/// Learn why GPU kernels are fast, from a plain copy to a transpose that beats cuBLAS.
///
/// With no command, runs every episode.
#[derive(Parser)]
#[command(name = "episodes", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Validate one episode or all, and time them if there is a GPU
    Run {
        /// Its number or name, as in `3`, `shared` or `softmax`; or `part-two` [default: all]
        episode: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Profile and sanitize any kernel, with no GPU needed
    Check(check::Options),
    /// Say how fast a kernel would be and what holds it back, with no GPU needed
    Estimate(estimate::Options),
    /// Measure this machine's GPU, so that `estimate` can be asked about it
    Calibrate(calibrate::Options),
    /// Run a whole CUDA program with no GPU, and check every launch and copy
    Exec(runtime::exec::Options),
    /// Write a folder of exercises; files that are there already are kept
    Start(student::start::Options),
    /// Check the current exercise on each save, and move on when it passes
    Watch(student::Choice),
    /// Give the next hint for the current exercise
    Hint(student::Choice),
    /// Show each exercise with its points so far
    List(student::Place),
    /// Grade one student's folder, or a class, on the simulator
    Grade(grade::Options),
    /// Print a rubric, to reweight or extend; or test one
    Rubric(grade::prove::Options),
    /// Write the autograder zip for Gradescope
    Autograder(grade::autograder::Options),
    /// Add the next episode to the workspace, starting from the last one's kernel
    New {
        /// A word or two for the change, as in `prefetch`; the next number is put before it
        name: String,
        /// The number of the episode whose kernel it starts from [default: the last]
        #[arg(long, value_name = "NUMBER")]
        from: Option<u32>,
    },
    /// Set Nsight Compute's counters for an episode beside the simulator's
    Profile {
        /// Its number or name [default: all]
        episode: Option<String>,
        /// Print JSON instead of tables
        #[arg(long)]
        json: bool,
        /// Save the profile as JSON, in a file or, named after the card, in a folder
        #[arg(long, value_name = "PATH")]
        record: Option<PathBuf>,
    },
    /// Say which driver, card, compiler and profiler were found
    Doctor,
    /// Regenerate the workspace's checked-in PTX
    Ptx {
        /// Write nothing, and fail if any file would change
        #[arg(long)]
        check: bool,
    },
    #[command(name = check::WORKER, hide = true)]
    CompileWorker,
    #[command(name = grade::sandbox::WORKER, hide = true)]
    JudgeWorker,
    #[command(name = PROFILE_WORKER, hide = true)]
    ProfileWorker { side: u64, episode: Option<String> },
}

fn main() -> ExitCode {
    let Arguments { command, options } = Arguments::parse();
    terminal::exit(execute(command.unwrap_or(Command::Run { episode: None, options })))
}

/// With no name, part two follows the transpose in a table of its own. But JSON is one report, and
/// a size or an experiment is of one part, so with those part two runs only when it is named.
fn run(name: Option<&str>, options: &RunOptions) -> Result<bool> {
    let passed = common::run(&series::choose(name)?, options)?;
    if name.is_some() || options.json || options.size.is_some() || !options.experiments.is_empty() {
        return Ok(passed);
    }
    terminal::print("\nPart two: from a sum to attention.\n")?;
    Ok(common::run(&series::choose(Some(series::PART_TWO))?, options)? && passed)
}

/// Whether everything passed.
fn execute(command: Command) -> Result<bool> {
    match command {
        Command::Run { episode, options } => run(episode.as_deref(), &options),
        Command::Check(options) => check::run(&options),
        Command::Estimate(options) => estimate::run(&options).map(|()| true),
        Command::Calibrate(options) => calibrate::run(&options).map(|()| true),
        Command::Exec(options) => runtime::exec::run(&options),
        Command::Start(options) => student::start::run(&options).map(|()| true),
        Command::Watch(choice) => student::watch::run(&choice).map(|()| true),
        Command::Hint(choice) => student::hint::run(&choice).map(|()| true),
        Command::List(place) => student::list::run(&place).map(|()| true),
        Command::Grade(options) => grade::run(&options).map(|()| true),
        Command::Rubric(options) => grade::prove::run(&options),
        Command::Autograder(options) => grade::autograder::run(&options).map(|()| true),
        Command::New { name, from } => {
            terminal::print(series::new::add(&workspace::root()?, &name, from)?).map(|()| true)
        }
        Command::Profile { episode, json, record } => {
            let worker = |side: u64| {
                let mut worker = check::worker(PROFILE_WORKER)?;
                worker.arg(side.to_string()).args(&episode);
                Ok(worker)
            };
            let episodes = series::choose(episode.as_deref())?;
            common::profile::run(&episodes, json, record.as_deref(), worker).map(|()| true)
        }
        Command::Doctor => doctor::run().map(|()| true),
        Command::Ptx { check } => compiler::checked_in::renew(&workspace::root()?, check),
        Command::CompileWorker => compiler::serve(kernel_file::READ_VARIABLES).map(|()| true),
        Command::JudgeWorker => grade::sandbox::serve().map(|()| true),
        Command::ProfileWorker { side, episode } => {
            common::profile::launch(&series::choose(episode.as_deref())?, side).map(|()| true)
        }
    }
}
