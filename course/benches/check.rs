//! How fast the simulator and `episodes check` are. The whole checks need a CUDA compiler.

use std::process::{Command, Stdio};
use std::time::Duration;

use common::Shape;
use criterion::{Criterion, SamplingMode, Throughput};

const EPISODES: &str = env!("CARGO_BIN_EXE_episodes");
/// 3232 has ten times the cells of 1024.
const SIDES: [u64; 2] = [1024, 3232];

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .configure_from_args();
    simulator(&mut criterion);
    commands(&mut criterion);
    criterion.final_summary();
}

/// Both fills, with every check on.
fn simulator(criterion: &mut Criterion) {
    let padded = series::find("shared").unwrap().variants()[1];
    let mut group = criterion.benchmark_group("simulate the padded tile");
    group.sampling_mode(SamplingMode::Flat);
    for shape in SIDES.map(Shape::square) {
        group.throughput(Throughput::Elements(shape.cells())).bench_function(
            shape.as_option(),
            |bencher| {
                bencher.iter(|| assert!(padded.simulate(shape).unwrap().is_sound()));
            },
        );
        if let Some(bytes) = peak_memory() {
            println!(
                "peak memory so far: {} MB, {} bytes a cell\n",
                bytes / 1_000_000,
                bytes / shape.cells()
            );
        }
    }
}

/// Only Linux tells it this way.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

fn commands(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("episodes");
    group.sampling_mode(SamplingMode::Flat);
    for (name, arguments, status) in [
        ("run the series", "run", 0),
        ("check at 256", "check ../crates/checker/tests/cases/basic/width33.cu", 0),
        (
            "check an endless loop",
            "check ../crates/checker/tests/cases/basic/endless_loop.cu --tile 8x32",
            1,
        ),
    ] {
        let mut command = Command::new(EPISODES);
        command.args(arguments.split(' ')).args(["--device", "sim"]).stdout(Stdio::null());
        group.bench_function(name, |bencher| {
            bencher.iter(|| assert_eq!(command.status().unwrap().code(), Some(status)))
        });
    }
}
