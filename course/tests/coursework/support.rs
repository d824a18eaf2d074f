//! Runs the `episodes` command, outside the checkout.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_episodes"));
    command.current_dir(folder).args(arguments.split(' ')).env("NO_COLOR", "1");
    command
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

pub fn episodes(folder: &Path, arguments: &str) -> String {
    output_of(&mut command(folder, arguments))
}

/// The error of a command that must refuse to run.
pub fn refusal(folder: &Path, arguments: &str) -> String {
    let output = command(folder, arguments).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), &[][..]), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

/// Gradescope's results for a folder.
pub fn results(folder: &Path) -> Value {
    serde_json::from_str(&episodes(folder, "grade . --format gradescope")).unwrap()
}

/// One exercise's score and output.
pub fn result_of<'a>(results: &'a Value, exercise: &str) -> (f64, &'a str) {
    let tests = results["tests"].as_array().unwrap();
    let test = tests.iter().find(|test| test["name"] == exercise).unwrap();
    (test["score"].as_f64().unwrap(), test["output"].as_str().unwrap())
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}

/// Compares a whole report with `tests/coursework/reports/NAME.txt`. SNAPSHOTS=overwrite renews it.
#[track_caller]
pub fn assert_snapshot(name: &str, report: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/coursework/reports").join(name);
    let stored = snapbox::Data::read_from(&path.with_extension("txt"), None);
    // The estimate has tests of its own, and a better model must not fail these.
    let figures = regex_lite::Regex::new(r"an estimated .*").unwrap();
    snapbox::assert_data_eq!(&*figures.replace_all(report, "an estimated [TIME]"), stored.raw());
}
