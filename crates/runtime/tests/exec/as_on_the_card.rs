//! Programs that must print just what they printed on a card.

use std::fs;

use rayon::prelude::*;

use crate::{Built, Finished, beside_the_tests, exec};

fn recorded(path: &str) -> String {
    fs::read_to_string(beside_the_tests(&format!("{path}.txt"))).unwrap()
}

#[track_caller]
fn assert_prints(run: &Finished, recorded: &str) {
    // cuBLAS prints these lines itself. The report says the same in more words.
    let lines: Vec<_> = recorded.lines().filter(|line| !line.starts_with(" ** ")).collect();
    for (ours, theirs) in run.out.lines().zip(&lines) {
        assert_eq!(ours, *theirs, "{}{}", run.out, run.err);
    }
    assert_eq!(run.out.lines().count(), lines.len(), "{}", run.err);
    assert_eq!(run.report["exit_status"], 0, "{}", run.err);
}

/// The recording's path names the card, and the program.
#[track_caller]
fn prints_as_recorded(recording: &str) -> Finished {
    let (_, program) = recording.split_once('/').unwrap();
    let run = exec(&beside_the_tests("programs"), &[&format!("{program}.cu"), "-lcublas"]);
    assert_prints(&run, &recorded(recording));
    run
}

#[test]
#[ignore = "needs nvcc"]
fn every_kind_of_memory_and_of_copy() {
    let run = prints_as_recorded("h100/memory");
    run.assert_verdict("ok", &[]);
    let warnings = run.report["warnings"].as_array().unwrap();
    assert!(warnings.iter().all(|warning| warning["kind"] != "host"), "{}", run.err);
}

#[test]
#[ignore = "needs nvcc"]
fn streams_events_and_when_printf_appears() {
    prints_as_recorded("h100/streams")
        .assert_verdict("ok", &["estimates for an H100", "not measured"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_graph_built_by_hand() {
    prints_as_recorded("h100/graph").assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn properties_attributes_and_occupancy() {
    prints_as_recorded("h100/device")
        .assert_verdict("invalid-launch", &["with 128 registers each only 512 fit"]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_errors_of_bad_calls() {
    prints_as_recorded("h100/errors").assert_verdict("invalid-launch", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_driver_api() {
    let run = prints_as_recorded("h100/driver");
    run.assert_verdict("ok", &[]);
    assert!(run.report["warnings"].to_string().contains("`add` is not launched"), "{}", run.err);
}

#[test]
#[ignore = "needs nvcc"]
fn a_crash_makes_later_calls_fail() {
    let program = Built::new("crash.cu", &[]);
    for (how, verdict) in [
        ("nowhere", "out-of-bounds"),
        ("misaligned", "misaligned"),
        ("trap", "wrong"),
        ("assert", "wrong"),
    ] {
        let run = program.run(&[how]);
        assert_prints(&run, &recorded(&format!("h100/crash-{how}")));
        run.assert_verdict(verdict, &[]);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn the_errors_of_captures_and_of_work_that_is_not_ready() {
    prints_as_recorded("h200/capture").assert_says(&["from a callback", "not have happened yet"]);
}

#[test]
#[ignore = "needs nvcc"]
fn cublas_computes_and_refuses_the_same() {
    prints_as_recorded("h200/blas").assert_report("blas");
}

#[test]
#[ignore = "needs nvcc"]
fn so_do_cublaslt_and_the_calls_on_vectors() {
    prints_as_recorded("h200/blas_lt")
        .assert_verdict("invalid-launch", &["matrix B is 3 x 3, but must be 4 x 3"]);
}

#[test]
#[ignore = "needs nvcc"]
fn curand_keeps_the_same_promises() {
    prints_as_recorded("h200/random")
        .assert_verdict("invalid-launch", &["3 is odd", "other random numbers than a GPU"]);
}

#[test]
#[ignore = "needs nvcc"]
fn there_is_a_race_just_where_the_card_did_not_wait() {
    let program = Built::new("waits.cu", &[]);
    let misses: String = (recorded("h200/waits").par_lines())
        .filter_map(|line| {
            let (case, answer) = line.split_once(": ").unwrap();
            let (run, verdict) =
                (program.run(&[case]), if answer == "waited" { "ok" } else { "race" });
            (run.report["verdict"] != verdict).then(|| format!("{line}\n{}\n", run.err))
        })
        .collect();
    assert!(misses.is_empty(), "{misses}");
}
