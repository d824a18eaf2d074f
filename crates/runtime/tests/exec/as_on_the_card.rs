//! Programs that must print just what they printed on an H100.

use std::fs;

use crate::{Finished, beside_the_tests, exec};

#[track_caller]
fn prints_as_recorded(recording: &str) -> Finished {
    let (program, argument) = recording.split_once('-').unwrap_or((recording, ""));
    let run = exec(&beside_the_tests("programs"), &[&format!("{program}.cu"), "--", argument]);
    let recorded = fs::read_to_string(beside_the_tests(&format!("h100/{recording}.txt"))).unwrap();
    for (ours, theirs) in run.out.lines().zip(recorded.lines()) {
        assert_eq!(ours, theirs, "{}", run.err);
    }
    assert_eq!(run.out, recorded, "{}", run.err);
    assert_eq!(run.report["exit_status"], 0);
    run
}

#[test]
#[ignore = "needs nvcc"]
fn every_kind_of_memory_and_of_copy() {
    let run = prints_as_recorded("memory");
    run.assert_verdict("ok", &[]);
    let warnings = run.report["warnings"].as_array().unwrap();
    assert!(warnings.iter().all(|warning| warning["kind"] != "host"), "{}", run.err);
}

#[test]
#[ignore = "needs nvcc"]
fn streams_events_and_when_printf_appears() {
    prints_as_recorded("streams").assert_verdict("ok", &["estimates for an H100", "not measured"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_graph_built_by_hand() {
    prints_as_recorded("graph").assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn properties_attributes_and_occupancy() {
    prints_as_recorded("device").assert_verdict("ok", &["with 128 registers each only 512 fit"]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_errors_of_bad_calls() {
    prints_as_recorded("errors").assert_verdict("out-of-bounds", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_driver_api() {
    prints_as_recorded("driver").assert_verdict("ok", &["`add` is not launched"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_crash_makes_later_calls_fail() {
    for (how, verdict) in [
        ("nowhere", "out-of-bounds"),
        ("misaligned", "misaligned"),
        ("trap", "wrong"),
        ("assert", "wrong"),
    ] {
        prints_as_recorded(&format!("crash-{how}")).assert_verdict(verdict, &[]);
    }
}
