//! The autograder's scripts, in a folder laid out as Gradescope's is.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use compiler::Compiler;
use exercise::Rubric;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::class::{solution, write};
use crate::support::{assert_says, episodes, output_of};

/// The zip, with 40 points for the first goal, unpacked into `source`.
fn unpacked() -> TempDir {
    unpacked_with(&Rubric::built_in().text.replacen("points = 4", "points = 40", 1))
}

fn unpacked_with(rubric: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let root = folder.path();
    write(root, "mine.toml", rubric);
    episodes(root, "autograder --rubric mine.toml");
    let mut zip = zip::ZipArchive::new(File::open(root.join("autograder.zip")).unwrap()).unwrap();
    zip.extract(root.join("source")).unwrap();
    symlink("source/run_autograder", root.join("run_autograder")).unwrap();
    // The scripts must not install anything on the machine that tests them.
    tool(root, "apt-get", "exit 1");
    folder
}

fn tool(root: &Path, name: &str, body: &str) {
    write(&root.join("tools"), name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(root.join("tools").join(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn script(root: &Path, name: &str) -> Command {
    let compiler = Compiler::get().unwrap();
    let family = if compiler.to_string().starts_with("clang") { "clang" } else { "nvrtc" };
    let mut script = Command::new("sh");
    script.arg(root.join(name)).current_dir("/").env_clear().env("AUTOGRADER", root);
    script.env("PATH", format!("{}/tools:/usr/bin:/bin", root.display()));
    script.env("EPISODES_COMPILER", family);
    script.env(format!("EPISODES_{}", family.to_uppercase()), compiler.path());
    script
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_scripts_turn_a_submission_into_results() {
    let folder = unpacked();
    let root = folder.path();
    assert_says(&output_of(&mut script(root, "source/setup.sh")), "ready");

    assert!(!script(root, "run_autograder").output().unwrap().status.success());
    assert!(!root.join("results/results.json").exists(), "no submission is not a zero");

    write(root, "submission/work/copy.cu", solution("copy"));
    output_of(&mut script(root, "run_autograder"));
    let results = fs::read(root.join("results/results.json")).unwrap();
    let results: Value = serde_json::from_slice(&results).unwrap();
    assert_eq!(results["score"], 46.0);
    assert_eq!(results["tests"].as_array().unwrap().len(), 11);
}

#[test]
#[ignore = "needs a CUDA compiler and Python"]
fn each_student_is_graded_on_their_own_variant() {
    let folder = unpacked_with(crate::variants::EACH_STUDENT);
    let root = folder.path();
    episodes(root, "start submission --rubric mine.toml --student 1001 --solutions");
    for (id, score) in [("1001", 10.0), ("1002", 0.0)] {
        write(root, "submission_metadata.json", format!(r#"{{"users": [{{"sid": "{id}"}}]}}"#));
        output_of(&mut script(root, "run_autograder"));
        let results = fs::read(root.join("results/results.json")).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&results).unwrap()["score"], score);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn setup_turns_to_the_source_if_the_program_does_not_run() {
    let folder = unpacked();
    let root = folder.path();
    let manifest = root.join("source/workspace/Cargo.toml");
    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]).arg(manifest);
    assert_says(&output_of(&mut metadata), "workspace/course/src/main.rs");

    // A real build takes minutes, so this cargo hands back the program that was set aside.
    fs::rename(root.join("source/episodes"), root.join("source/built")).unwrap();
    tool(root, "cargo", "mkdir -p target/release && mv built target/release/episodes");
    assert_says(&output_of(&mut script(root, "source/setup.sh")), "ready");
}
