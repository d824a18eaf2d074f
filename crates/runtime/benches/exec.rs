//! How long `episodes exec` takes, against its targets for two cores. It needs nvcc, and Linux.
//! Each run takes seconds, so this makes three and gives the middle one. A word picks the cases
//! that have it in their name.

use std::io::Read;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const RUNS: usize = 3;
const MOST_MEGABYTES: u64 = 4000;
const TICKS_IN_A_SECOND: f64 = 100.0;

/// What is run, the macros that make the program do so, and the target in seconds with compilation.
const CASES: [(&str, &str, f64); 3] = [
    ("a small program", "-DCELL=float -DN=64 -DREPEATS=1 -DONLY_PADDED", 8.0),
    ("500 launches of five 1024 x 1024 transposes", "-DCELL=float -DN=1024 -DREPEATS=100", 30.0),
    ("one 4096 x 4096 launch on doubles", "-DCELL=double -DN=4096 -DREPEATS=1 -DONLY_PADDED", 60.0),
];
const PRODUCT: &str = "a plain product of 768 x 768 matrices";
/// The product may take this many times the processor time of the same loops under `g++ -O2`.
const MOST_SLOWDOWN: f64 = 6.0;
/// What release 820dd3e and the program held together.
const MOST_MEGABYTES_OF_PRODUCT: u64 = 64;

struct Run {
    seconds: f64,
    /// Of the command and all under it.
    processor_ticks: u64,
    /// The most that the command and the processes directly under it held at once.
    megabytes: u64,
    output: String,
}

fn main() -> ExitCode {
    let word = env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let mut all_met = true;
    let mut tell = |result: String, is_met: bool, target: String| {
        println!("{result}; {}: {target}", if is_met { "met" } else { "MISSED" });
        all_met &= is_met;
    };
    for (name, macros, target) in CASES.into_iter().filter(|case| case.0.contains(&word)) {
        let mut command = exec(&["benches/programs/timing_loop.cu"]);
        let Run { seconds, processor_ticks, megabytes, .. } =
            middle(command.args(macros.split(' ')), |it| it.seconds);
        let busy = processor_ticks as f64 / TICKS_IN_A_SECOND;
        tell(
            format!("{name}: {seconds:.1} s, {busy:.1} s of processor time, and {megabytes} MB"),
            seconds < target && megabytes < MOST_MEGABYTES,
            format!("{target} s and {MOST_MEGABYTES} MB"),
        );
    }
    if PRODUCT.contains(&word) {
        let (slowdown, megabytes) = product();
        tell(
            format!(
                "{PRODUCT}: {slowdown:.1} times the processor time of g++ -O2, and {megabytes} MB"
            ),
            slowdown <= MOST_SLOWDOWN && megabytes <= MOST_MEGABYTES_OF_PRODUCT,
            format!("{MOST_SLOWDOWN} times and {MOST_MEGABYTES_OF_PRODUCT} MB"),
        );
    }
    ExitCode::from(u8::from(!all_met))
}

fn exec(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_only-exec"));
    command.arg("exec").args(arguments);
    command
}

/// Compilation is left out of both times. The memory is the larger of those of
/// `exec -- COMMAND` and `exec FILE.cu`.
fn product() -> (f64, u64) {
    let folder = tempfile::tempdir().unwrap();
    let source = "benches/programs/product.cu";
    let [native, simulated] = ["native", "simulated"].map(|it| folder.path().join(it));
    run(Command::new("g++").args(["-O2", "-x", "c++", source, "-o"]).arg(&native));
    run(exec(&["--", "nvcc", "-O2", source, "-o"]).arg(&simulated));
    let native = middle(&mut Command::new(native), |it| it.processor_ticks as f64);
    let simulated = middle(exec(&["--"]).arg(simulated), |it| it.processor_ticks as f64);
    assert_eq!(simulated.output, native.output);
    let slowdown = simulated.processor_ticks as f64 / native.processor_ticks as f64;
    (slowdown, simulated.megabytes.max(run(&mut exec(&[source])).megabytes))
}

fn middle(command: &mut Command, by: fn(&Run) -> f64) -> Run {
    let mut runs: Vec<_> = (0..RUNS).map(|_| run(command)).collect();
    runs.sort_by(|one, other| by(one).total_cmp(&by(other)));
    runs.swap_remove(RUNS / 2)
}

fn run(command: &mut Command) -> Run {
    let (start, ticks_before) = (Instant::now(), ticks_of_children());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (id, mut megabytes, mut output) = (child.id().to_string(), 0, String::new());
    while child.try_wait().unwrap().is_none() {
        let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"));
        let children = children.unwrap_or_default();
        let processes = children.split_whitespace().chain([&*id]);
        megabytes = megabytes.max(processes.filter_map(peak_bytes).sum::<u64>() / 1_000_000);
        thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success(), "this failed: {command:?}");
    child.stdout.unwrap().read_to_string(&mut output).unwrap();
    let processor_ticks = ticks_of_children() - ticks_before;
    Run { seconds: start.elapsed().as_secs_f64(), processor_ticks, megabytes, output }
}

/// The user and the system time of the children that have ended: `cutime` and `cstime`.
fn ticks_of_children() -> u64 {
    const FIELDS_AFTER_THE_NAME: usize = 13;
    let status = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = status.rsplit(')').next().unwrap().split_whitespace();
    fields.skip(FIELDS_AFTER_THE_NAME).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

fn peak_bytes(process: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
