//! How long `episodes exec` takes, with compilation, against its targets for two cores.
//! Each run takes seconds, so this times three and gives the middle one. It needs nvcc.

use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

const RUNS: usize = 3;
const MOST_BYTES: u64 = 4_000_000_000;

/// What is run, the macros that make the program do so, and the target in seconds.
const CASES: [(&str, &str, f64); 3] = [
    ("a small program", "-DCELL=float -DN=64 -DREPEATS=1 -DONLY_PADDED", 8.0),
    ("500 launches of five 1024 x 1024 transposes", "-DCELL=float -DN=1024 -DREPEATS=100", 30.0),
    ("one 4096 x 4096 launch on doubles", "-DCELL=double -DN=4096 -DREPEATS=1 -DONLY_PADDED", 60.0),
];

fn main() -> ExitCode {
    let mut all_met = true;
    for (name, macros, target) in CASES {
        let mut runs = [(); RUNS].map(|()| run(macros));
        runs.sort();
        let seconds = runs[RUNS / 2].0.as_secs_f64();
        let bytes = runs.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0);
        let is_met = seconds < target && bytes < MOST_BYTES;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!(
            "{name}: {seconds:.1} s and {} MB; {verdict}: {target} s and {} MB",
            bytes / 1_000_000,
            MOST_BYTES / 1_000_000
        );
        all_met &= is_met;
    }
    ExitCode::from(u8::from(!all_met))
}

/// The time, and the most memory that `episodes` and the processes directly under it held at once.
fn run(macros: &str) -> (Duration, u64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_only-exec"));
    command.args(["exec", "benches/programs/timing_loop.cu"]).args(macros.split(' '));
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (id, mut most_bytes) = (child.id().to_string(), 0);
    while child.try_wait().unwrap().is_none() {
        let children =
            fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        let processes = children.split_whitespace().chain([&*id]);
        most_bytes = most_bytes.max(processes.filter_map(peak_bytes).sum());
        thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success(), "this failed: {command:?}");
    (start.elapsed(), most_bytes)
}

fn peak_bytes(process: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
