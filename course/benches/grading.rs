//! How long grading takes and how much memory, for one submission and for a class.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use compiler::Compiler;
use exercise::{Recipe, Rubric};
use terminal::Table;
use walkdir::WalkDir;

const STUDENTS: usize = 60;
const SUBMISSION_SECONDS: f64 = 15.0;
const SUBMISSION_MB: f64 = 500.0;
const CLASS_SECONDS: f64 = 120.0;
const SAMPLE: Duration = Duration::from_millis(10);

struct Run {
    seconds: f64,
    /// `None` where the system has no `/proc`.
    megabytes: Option<f64>,
    report: String,
}

fn main() -> ExitCode {
    terminal::exit(bench())
}

fn bench() -> Result<bool> {
    // `cargo test --benches` and `--list` run this too, and must not wait for it.
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    if !has("--bench") || has("--list") {
        return Ok(true);
    }
    let (folder, cores) = (tempfile::tempdir()?, thread::available_parallelism()?);
    terminal::print(format_args!("Grading with {} on {cores} cores.\n", Compiler::for_points()?))?;
    let (good, hostile, class) =
        ["good", "hostile", "class"].map(|name| folder.path().join(name)).into();
    write_solutions(&good)?;
    write_hostile(&hostile)?;
    let broken = write_class(&class)?;

    let (good, hostile) = (grade(&good, &[])?, grade(&hostile, &[])?);
    let (first, second) = (grade(&class, &["--class"])?, grade(&class, &["--class"])?);
    let has_full_marks = |row: &&str| row.split(',').nth(1) == row.split(',').nth(2);
    let full = |run: &Run| run.report.lines().filter(has_full_marks).count();
    ensure!(
        full(&good) == 1 && full(&first) == STUDENTS - broken,
        "wrong grades:\n{}",
        first.report
    );

    let mut table = Table::new("<>><");
    table.header(["", "seconds", "peak MB", "target"]);
    let mut all_met = first.report == second.report;
    for (name, run, seconds, megabytes) in [
        ("one submission, all solved", &good, SUBMISSION_SECONDS, Some(SUBMISSION_MB)),
        ("one submission, broken in every way", &hostile, SUBMISSION_SECONDS, Some(SUBMISSION_MB)),
        (
            &format!("a class of {STUDENTS}, {broken} with a broken file"),
            &first,
            CLASS_SECONDS,
            None,
        ),
        ("the class again", &second, CLASS_SECONDS, None),
    ] {
        let met = run.seconds < seconds
            && run.megabytes.zip(megabytes).is_none_or(|(used, most)| used < most);
        all_met &= met;
        let memory = megabytes.map(|most| format!(" and {most} MB")).unwrap_or_default();
        table.row([
            name.into(),
            format!("{:.1}", run.seconds),
            run.megabytes.map_or("not measured".into(), |used| format!("{used:.0}")),
            format!("{seconds} s{memory}: {}", if met { "met" } else { "MISSED" }),
        ]);
    }
    let agreement = if first.report == second.report { "are identical" } else { "DIFFER" };
    terminal::print(format_args!("{table}\n\nThe class's two reports {agreement}."))?;
    Ok(all_met)
}

fn write_solutions(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for exercise in Rubric::built_in().exercises {
        let recipe = Recipe::named(&exercise.name).expect("it is built in");
        fs::write(folder.join(exercise.file_name()), recipe.solution()?)?;
    }
    Ok(())
}

/// The files with which the tests try the grader's limits.
fn broken_files() -> Result<Vec<PathBuf>> {
    let folder = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/broken"));
    folder.min_depth(1).sort_by_file_name().into_iter().map(|it| Ok(it?.into_path())).collect()
}

/// A different broken file for each exercise, as far as they go.
fn write_hostile(folder: &Path) -> Result<()> {
    write_solutions(folder)?;
    for (exercise, broken) in Rubric::built_in().exercises.iter().zip(broken_files()?) {
        fs::copy(broken, folder.join(exercise.file_name()))?;
    }
    Ok(())
}

/// Gives how many students have a broken file: every third. Every fourth is one folder deeper.
fn write_class(class: &Path) -> Result<usize> {
    let broken = broken_files()?;
    for student in 1..=STUDENTS {
        let deeper = if student % 4 == 0 { "exercises" } else { "" };
        let folder = class.join(format!("student{student:02}")).join(deeper);
        write_solutions(&folder)?;
        if student % 3 == 0 {
            fs::copy(&broken[student / 3 % broken.len()], folder.join("tile.cu"))?;
        }
    }
    Ok(STUDENTS / 3)
}

fn grade(folder: &Path, options: &[&str]) -> Result<Run> {
    let report = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_episodes"));
    command.args(["grade", "--format", "csv"]).arg(folder).args(options);
    let start = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(report.reopen()?).spawn()?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        peak = peak.max(high_water_bytes(&child.id().to_string()));
        thread::sleep(SAMPLE);
    }
    ensure!(child.wait()?.success(), "grading {} failed", folder.display());
    Ok(Run {
        seconds: start.elapsed().as_secs_f64(),
        megabytes: peak.map(|bytes| bytes as f64 / 1e6),
        report: fs::read_to_string(report)?,
    })
}

/// The most that has been resident in a process, plus the same for each living descendant.
fn high_water_bytes(process: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let own: u64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
    let threads = fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    Some((own << 10) + children.split_whitespace().filter_map(high_water_bytes).sum::<u64>())
}
