//! The library beside the ceiling and cuBLAS, on any list of workloads.
//! `peers/peers.py` runs this, and then fills in the columns of the Python peers.

mod cast;
mod check;
mod measure;
mod record;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use benches::workload;
use common::gpu::Gpu;

use measure::Bench;
use record::{Recorder, Row};

/// Validates and times the library, the ceiling and cuBLAS's geam. Prints CSV: `copy_gbs` is the
/// ceiling, and the columns after it are in percent of that.
#[derive(clap::Parser)]
struct Arguments {
    /// A CSV with the columns bytes,batch,rows,cols or name,bytes,shape,axes
    /// [default: the 18 standard workloads]
    workloads: Option<PathBuf>,

    /// Also save the CSV here, and beside it a .json with the card, the method and every timing
    #[arg(long, value_name = "FILE.csv")]
    record: Option<PathBuf>,

    /// Measure nothing, and exit with 1 if a recording in this folder has a figure of older code
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = check::RECORDINGS)]
    #[arg(conflicts_with_all = ["workloads", "record"])]
    check: Option<PathBuf>,
}

fn main() -> ExitCode {
    terminal::exit(scoreboard(clap::Parser::parse()))
}

/// Whether every workload was validated and timed.
fn scoreboard(arguments: Arguments) -> Result<bool> {
    if let Some(folder) = &arguments.check {
        return check::run(folder);
    }
    let workloads = workload::read(arguments.workloads.as_deref())?;
    let gpu = Gpu::get()
        .context("the scoreboard needs a GPU (recorded ones are in benches/scoreboards)")?;
    let recorder = arguments.record.map(|path| Recorder::open(path, gpu.card())).transpose()?;
    let bench = Bench::new(gpu)?;

    terminal::print(record::header(&workloads[0]))?;
    let mut rows = Vec::new();
    for workload in workloads {
        // One workload that does not fit must not cost the others.
        let timings = bench.measure(&workload);
        let timings = timings.inspect_err(|why| terminal::note(format!("{workload}: {why:#}")));
        let row = Row { workload, timings: timings.ok() };
        terminal::print(&row)?;
        rows.push(row);
    }

    let scores: Vec<_> = rows.iter().filter_map(Row::ours).collect();
    if let Some(worst) = scores.iter().copied().reduce(f64::min) {
        let mean = (scores.iter().map(|score| score.ln()).sum::<f64>() / scores.len() as f64).exp();
        terminal::note(format_args!(
            "on the {}, the library's geometric mean is {mean:.1}% of the ceiling \
             and its worst {worst:.1}%",
            gpu.card().name
        ));
    }
    if let Some(recorder) = recorder {
        recorder.save(gpu.card(), bench.cublas_version(), &rows)?;
    }
    Ok(scores.len() == rows.len())
}
