//! Bad calls of `episodes exec` itself. They need no compiler.

use crate::{exec, exec_in, folder_of};

#[test]
fn a_bad_call_names_its_cause_and_leaves_no_report() {
    let folder = folder_of(&[("a.cu", "int main() {}"), ("notes.txt", "")]);
    for (arguments, cause) in [
        ("", "name the program"),
        ("absent.cu", "cannot read absent.cu"),
        ("a.cu 1024", "go after `--`"),
        ("notes.txt", "is not a .cu"),
        ("-- a.cu", "source files go before `--`"),
        ("-I nowhere a.cu", "-I nowhere: there is no such folder"),
        ("-D 1=2 a.cu", "write NAME or NAME=VALUE"),
        ("-D N=1 -- true", "not a command"),
        ("--arch sm_61 a.cu", "choose one of sm_75"),
        ("a.cu --order sideways", "--order"),
        ("-c a.cu", "-c is not for running a program"),
        ("train.py", "cannot run Numba, CuPy or PyTorch"),
        ("-- ./absent", "cannot start `./absent`"),
    ] {
        let run = exec(folder.path(), &arguments.split_whitespace().collect::<Vec<_>>());
        run.assert_says(&[cause]);
        assert!(run.status == 2 && run.report.is_null(), "{arguments}");
    }
}

#[test]
fn the_report_replaces_no_other_file_and_a_missing_tool_is_named() {
    let folder = folder_of(&[("a.cu", "int main() {}"), ("used.cuh", "//"), ("input.json", "{}")]);
    for (arguments, variable, cause) in [
        ("--report a.cu a.cu", "UNUSED", "would overwrite a.cu"),
        ("a.cu --report used.cuh", "UNUSED", "would overwrite used.cuh"),
        ("--report input.json -- true", "UNUSED", "not an earlier report"),
        ("--report no/report.json a.cu", "UNUSED", "cannot write the report"),
        ("a.cu", "PATH", "there is no g++"),
        ("-- true", "EPISODES_NVCC", "EPISODES_NVCC is /nowhere"),
    ] {
        let mut command = exec_in(folder.path());
        let output = command
            .args(arguments.split(' '))
            .env(variable, "/nowhere")
            .env_remove("NVCC_CCBIN")
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains(cause), "{said}");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("a.cu")).unwrap(), "int main() {}");
}

#[test]
fn an_earlier_report_is_replaced_only_by_a_whole_one() {
    let folder = folder_of(&[]);
    let report_after = |script: &str| {
        let mut command = exec_in(folder.path());
        // A killed run cannot delete its temporary folder.
        command.env("TMPDIR", folder.path()).args(["--report", "report.json", "--", "sh", "-c"]);
        command.arg(script).output().unwrap();
        std::fs::read_to_string(folder.path().join("report.json")).unwrap()
    };
    let first = report_after("exit 3");
    assert!(first.contains(r#""exit_status": 3"#), "{first}");
    assert_eq!(report_after("kill -KILL $PPID"), first);
    assert!(report_after("exit 4").contains(r#""exit_status": 4"#));
}

#[test]
fn a_command_that_runs_no_kernel_is_told_the_likely_reason() {
    for (script, reason) in [
        ("true", "must run the program too"),
        ("false", "the command failed first"),
        ("true python3 train.py", "cannot run Numba, CuPy or PyTorch"),
    ] {
        exec(folder_of(&[]).path(), &["--", "sh", "-c", script]).assert_says(&[reason]);
    }
}

#[test]
fn a_run_that_is_cut_short_blames_nobody() {
    let folder = folder_of(&[]);
    for script in ["kill -INT $PPID; exec sleep 60", "kill -PIPE $$"] {
        exec(folder.path(), &["--", "sh", "-c", script])
            .assert_verdict("interrupted", &["not checked"]);
    }
}
