//! `episodes exec`, as a user runs it.
#![cfg(target_os = "linux")]

mod as_on_the_card;
mod builds;
mod calls;
mod commands;
mod faults;
mod programs_of_one_page;
mod unwritten;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::{Captures, Regex};
use serde_json::Value;
use tempfile::TempDir;

/// What a finished command left.
struct Finished {
    status: i32,
    out: String,
    err: String,
    /// `Null` if none was written.
    report: Value,
}

fn beside_the_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/exec").join(path)
}

/// A folder with these files in it.
fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn exec_in(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_only-exec"));
    command.arg("exec").current_dir(folder).env_remove("CLICOLOR_FORCE");
    command
}

/// Runs `episodes exec` in a folder, and asks for the report.
fn exec(folder: &Path, arguments: &[&str]) -> Finished {
    let scratch = tempfile::tempdir().unwrap();
    let report = scratch.path().join("report.json");
    let output = exec_in(folder).arg("--report").arg(&report).args(arguments).output().unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!err.contains("panicked"), "{err}");
    let report =
        fs::read(report).map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap());
    Finished { status: output.status.code().unwrap(), out, err, report }
}

/// One of the `programs`, built once for the tests that run it many times.
struct Built(TempDir);

impl Built {
    fn new(source: &str, options: &[&str]) -> Self {
        let built = Self(tempfile::tempdir().unwrap());
        let program = built.program();
        let nvcc = [&["--", "nvcc", source, "-o", &program], options].concat();
        exec(&beside_the_tests("programs"), &nvcc).assert_verdict("ok", &[]);
        built
    }

    fn program(&self) -> String {
        self.0.path().join("program").display().to_string()
    }

    fn run(&self, arguments: &[&str]) -> Finished {
        exec(&beside_the_tests("programs"), &[&["--", &self.program()], arguments].concat())
    }
}

impl Finished {
    /// Holds all that the user reads to a file in `reports`. `SNAPSHOTS=overwrite` renews it.
    #[track_caller]
    fn assert_report(&self, name: &str) {
        // Addresses change from run to run, and estimates have tests of their own.
        let changing = Regex::new(r"0x[0-9a-f]{8,}|(?m)\n   .*estimate.*$").unwrap();
        let said = changing.replace_all(&self.err, |found: &Captures| {
            if found[0].starts_with("0x") { "ADDRESS" } else { "" }
        });
        let file = beside_the_tests(&format!("reports/{name}.txt"));
        snapbox::assert_data_eq!(said.trim_start(), snapbox::Data::read_from(&file, None).raw());
    }

    #[track_caller]
    fn assert_verdict(&self, verdict: &str, phrases: &[&str]) {
        assert_eq!(self.report["verdict"], verdict, "{}{}", self.out, self.err);
        assert_eq!(self.status, i32::from(verdict != "ok"));
        self.assert_says(phrases);
    }

    #[track_caller]
    fn assert_says(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.err.contains(phrase), "`{phrase}` is not in:\n{}", self.err);
        }
    }
}
