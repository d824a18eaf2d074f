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
        ("-D N=1 -- true", "a command is built already"),
        ("--arch sm_61 a.cu", "choose one of sm_75"),
        ("-- ./absent", "cannot start `./absent`"),
    ] {
        let run = exec(folder.path(), &arguments.split_whitespace().collect::<Vec<_>>());
        run.assert_says(&[cause]);
        assert!(run.status == 2 && run.report.is_null(), "{arguments}");
    }
}

#[test]
fn the_report_replaces_no_source_and_a_missing_tool_is_named() {
    let folder = folder_of(&[("a.cu", "int main() {}")]);
    for (arguments, variable, cause) in [
        ("--report a.cu a.cu", "UNUSED", "would overwrite a source file"),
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
