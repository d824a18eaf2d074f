//! What `cargo bench` does for an episode.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use checker::Work;
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

use crate::gpu::Gpu;
use crate::{Device, Episode, RunOptions, Sizes};

/// A bench's whole `main`. It prints the usual report and, on a GPU, has criterion time each
/// variant. With no GPU there is nothing to time, and counts would make criterion's sums absurd.
pub fn main(episodes: &[&'static Episode]) -> ExitCode {
    terminal::exit(bench(episodes))
}

fn bench(episodes: &[&'static Episode]) -> Result<bool> {
    let is_listing = std::env::args().any(|argument| argument == "--list");
    if !is_listing && !crate::run(episodes, &RunOptions::default())? {
        return Ok(false);
    }
    let Ok(gpu) = Gpu::get() else {
        if !is_listing {
            terminal::print(
                "\nValidated on the simulator. Nothing was timed: timing needs a GPU.",
            )?;
        }
        return Ok(true);
    };
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(30);
    let mut criterion = criterion.configure_from_args();
    episodes.iter().try_for_each(|episode| time(episode, gpu, &mut criterion))?;
    criterion.final_summary();
    Ok(true)
}

fn time(episode: &Episode, gpu: &'static Gpu, criterion: &mut Criterion) -> Result<()> {
    let device = Device::Gpu(gpu);
    let shape = episode
        .shape_at(Sizes::of(episode.variants().iter().copied(), device)?.default_side(device));
    let mut group = criterion.benchmark_group(episode.name());
    group.sampling_mode(SamplingMode::Flat);
    for variant in episode.variants() {
        // The report has said why.
        if gpu.too_old_for(&variant.program()?).is_some() {
            continue;
        }
        let validated = variant.validate_on(gpu, shape)?;
        let mut validated = validated.with_context(|| format!("`{}` is wrong", variant.name()))?;
        group.throughput(match validated.work() {
            Work::Bytes(bytes) => Throughput::BytesDecimal(bytes),
            Work::Operations(operations) => Throughput::Elements(operations),
        });
        group.bench_function(BenchmarkId::new(variant.name(), shape.as_option()), |bencher| {
            // criterion has no way to take an error.
            bencher.iter_custom(|launches| {
                validated.time_launches(launches).unwrap_or_else(|error| abort(error))
            });
        });
    }
    group.finish();
    Ok(())
}

fn abort(error: anyhow::Error) -> ! {
    terminal::exit(Err(error));
    std::process::exit(2)
}
