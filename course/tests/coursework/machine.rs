//! A machine's failure is never a student's: the grade is right, or there is none.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::{TempDir, tempdir};

use crate::class::{solution, write};
use crate::support::{assert_says, command};

const GRADE: &str = "grade . --format csv";

fn perfect_tile() -> TempDir {
    let folder = tempdir().unwrap();
    write(folder.path(), "tile.cu", solution("tile"));
    folder
}

/// Runs `episodes` after a line of shell.
fn after(setup: &str, folder: &Path, arguments: &str) -> Output {
    let script = format!("{setup}; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_episodes")])
        .current_dir(folder)
        .output()
        .unwrap()
}

/// To a program, a limit on the size of files is a disk that fills up.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 1";

fn assert_right_or_absent(output: &Output) {
    match output.status.code() {
        Some(0) => assert_says(&String::from_utf8_lossy(&output.stdout), ",10,95,"),
        code => assert_eq!((code, &*output.stdout), (Some(2), &[][..])),
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_full_disk_or_a_tight_shell_gives_no_low_grade() {
    let folder = perfect_tile();
    for setup in ["true", FULL_DISK, "export TMPDIR=/absent", "ulimit -d 20000", "ulimit -v 150000"]
    {
        assert_right_or_absent(&after(setup, folder.path(), GRADE));
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_worker_that_is_killed_is_started_again() {
    let folder = perfect_tile();
    let mut grader = command(folder.path(), GRADE).stdout(Stdio::piped()).spawn().unwrap();
    let mut spared = vec!["compile-worker", "judge-worker"];
    while grader.try_wait().unwrap().is_none() {
        let threads = fs::read_dir(format!("/proc/{}/task", grader.id())).into_iter().flatten();
        let children =
            threads.flatten().flat_map(|it| fs::read_to_string(it.path().join("children")));
        for child in children.collect::<String>().split_whitespace() {
            let words = fs::read_to_string(format!("/proc/{child}/cmdline")).unwrap_or_default();
            if let Some(kind) = spared.iter().position(|kind| words.contains(kind)) {
                Command::new("sh").args(["-c", &format!("kill -KILL {child}")]).status().unwrap();
                spared.remove(kind);
            }
        }
    }
    assert_eq!(spared, [""; 0]);
    assert_says(&String::from_utf8_lossy(&grader.wait_with_output().unwrap().stdout), ",10,95,");
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn ctrl_c_leaves_no_hand_in_behind() {
    let (home, temporary, tile) = (tempdir().unwrap(), tempdir().unwrap(), solution("tile"));
    let names: Vec<_> = (0..200).map(|student| format!("{student}/tile.cu")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, tile.as_bytes())).collect();
    write(home.path(), "class.zip", crate::exports::zip(&files));
    let mut grade = command(home.path(), "grade class.zip --class");
    let grader = grade.env("TMPDIR", temporary.path()).stdout(Stdio::piped()).spawn().unwrap();
    let unpacked = || {
        let entries = fs::read_dir(&temporary).unwrap().flatten();
        entries.filter(|entry| entry.path().join("0/tile.cu").exists()).count()
    };
    while unpacked() == 0 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", grader.id())]).status().unwrap();
    let output = grader.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), &*output.stdout), (Some(2), &[][..]));
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn a_full_disk_leaves_no_cut_file() {
    let folder = tempdir().unwrap();
    for arguments in ["start .", "autograder"] {
        assert_eq!(after(FULL_DISK, folder.path(), arguments).status.code(), Some(2));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "{arguments}");
    }
}
