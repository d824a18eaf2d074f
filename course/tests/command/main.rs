//! `episodes run`, `check`, `doctor`, `profile` and `ptx`, as a user runs them.

mod check;
#[cfg(target_os = "linux")]
mod driver;
mod estimate;
#[cfg(target_os = "linux")]
mod install;
mod run;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// What a finished command left.
#[derive(Debug)]
struct Finished {
    status: i32,
    out: String,
    err: String,
}

/// The command with these words as arguments, outside the checkout and with any GPU hidden.
fn episodes(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_episodes"));
    command
        .args(words.split_whitespace())
        .current_dir(std::env::temp_dir())
        .env("CUDA_VISIBLE_DEVICES", "")
        .env_remove("CLICOLOR_FORCE");
    command
}

fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!err.contains("panicked"), "{err}");
    Finished { status: output.status.code().unwrap(), out, err }
}

fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Finished {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn assert_says(&self, status: i32, phrases: &[&str]) {
        let said = if status == 2 { &self.err } else { &self.out };
        assert!(
            self.status == status && phrases.iter().all(|phrase| said.contains(phrase)),
            "status {}\n{}{}",
            self.status,
            self.out,
            self.err
        );
    }
}
