//! Fits the prices by which the library chooses a launch. `transpose/README.md` has the commands.

mod fit;
mod model;
mod time;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use benches::workload::Workload;
use cuda_transpose::inspect::Trials;
use cuda_transpose::{Cast, Permutation};

/// Fits the prices by which the library chooses a launch
#[derive(clap::Parser)]
enum Command {
    /// Time many launches of each workload on an H200 or an H100, and print CSV
    Time {
        /// Lists of workloads, as for `scoreboard`
        #[arg(required = true)]
        lists: Vec<PathBuf>,
    },
    /// Print the `prices.csv` that fits such timings best. It needs no GPU
    Fit {
        /// What `time` printed
        #[arg(required = true)]
        timings: Vec<PathBuf>,
        /// Also say how well the prices do on these timings, which they are not fitted to
        #[arg(long, value_name = "TIMINGS")]
        test: Vec<PathBuf>,
    },
}

fn main() -> ExitCode {
    let outcome = match clap::Parser::parse() {
        Command::Time { lists } => time::run(&lists),
        Command::Fit { timings, test } => fit::run(&timings, &test),
    };
    terminal::exit(outcome.map(|()| true))
}

fn trials_of(card: &str, workload: &Workload) -> Result<Trials> {
    let (shape, axes) = workload.shape_and_axes();
    let cast = workload.formats().0.map(|[from, to]| Cast::new(from, to));
    Trials::new(card, Permutation::new(&shape, &axes), workload.bytes(), cast)?
        .with_context(|| format!("launches cannot be planned for the card `{card}`"))
}
