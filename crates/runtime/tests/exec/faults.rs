//! Programs with faults. Each gets its verdict and a report that is kept whole in `reports`.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use rayon::prelude::*;

use crate::{Built, beside_the_tests, exec, exec_in, folder_of};

/// The cases of `mistakes.cu`, with their verdicts. With `ok` it is a warning.
const MISTAKES: [(&str, &str); 21] = [
    ("host_pointer", "out-of-bounds"),
    ("null_pointer", "out-of-bounds"),
    ("launch_after_free", "out-of-bounds"),
    ("copy_after_free", "out-of-bounds"),
    ("double_free", "out-of-bounds"),
    ("managed_after_free", "out-of-bounds"),
    ("long_copy", "out-of-bounds"),
    ("short_host_array", "out-of-bounds"),
    ("wrong_direction", "out-of-bounds"),
    ("device_pointer_on_host", "out-of-bounds"),
    ("short_copy", "uninitialized"),
    ("never_written", "uninitialized"),
    ("copy_of_nothing", "uninitialized"),
    ("half_written", "uninitialized"),
    ("unread_launch_error", "invalid-launch"),
    ("no_wait", "race"),
    ("no_wait_for_copy", "race"),
    ("wrong_stream_waited_for", "race"),
    ("streams_race", "race"),
    ("read_launch_error", "ok"),
    ("short_copy_back", "ok"),
];

/// The cases of `host_faults.cu`.
const HOST_FAULTS: [(&str, &str); 41] = [
    ("kernel_is_called_as_a_function", "invalid-launch"),
    ("copy_past_stack_array", "out-of-bounds"),
    ("copy_past_global_array", "out-of-bounds"),
    ("every_other_unwritten", "uninitialized"),
    ("kernel_reads_unwritten_managed", "uninitialized"),
    ("host_reads_unwritten_managed", "uninitialized"),
    ("unwritten_pinned_is_uploaded", "uninitialized"),
    ("host_refills_pinned", "race"),
    ("host_refills_registered", "race"),
    ("host_reads_into_pinned", "race"),
    ("host_reads_beside_then_inside", "race"),
    ("graph_lacks_an_edge", "race"),
    ("race_after_a_warm_up", "race"),
    ("streams_interleave_cells", "race"),
    ("freed_in_another_stream", "race"),
    ("used_before_it_is_allocated", "race"),
    ("fill_before_a_lone_stream", "race"),
    ("event_is_not_waited_for", "race"),
    ("callback_is_not_waited_for", "race"),
    ("callback_comes_too_early", "race"),
    ("launch_error_is_only_printed", "invalid-launch"),
    ("second_allocation_of_a_line", "out-of-bounds"),
    ("null_pointer_before_a_zero", "out-of-bounds"),
    ("copy_past_array_of_any_length", "out-of-bounds"),
    ("copy_past_nameless_stack_array", "out-of-bounds"),
    ("copy_past_aligned_block", "out-of-bounds"),
    ("host_reads_registered_stack", "race"),
    ("host_leaves_out_the_first", "uninitialized"),
    ("host_leaves_out_the_last", "uninitialized"),
    ("host_counts_from_nothing", "uninitialized"),
    ("host_reads_a_hole_as_it_fills", "uninitialized"),
    ("callback_is_ahead_of_a_copy", "race"),
    ("callback_has_its_data_changed", "race"),
    ("answer_is_ignored_twice", "race"),
    ("loop_gives_up_asking", "race"),
    ("threads_share_a_buffer", "race"),
    ("structure_has_an_unset_field", "uninitialized"),
    ("unset_field_is_passed_by_value", "uninitialized"),
    ("last_byte_is_unwritten", "uninitialized"),
    ("vector_has_moved", "out-of-bounds"),
    ("capture_is_never_joined", "invalid-launch"),
];

/// The cases of `flags.cu`.
const FLAG_FAULTS: [(&str, &str); 13] = [
    ("flag_has_no_fence", "race"),
    ("flag_is_ahead_of_a_warp", "race"),
    ("flag_is_ahead_of_the_data", "race"),
    ("flag_is_another_blocks", "race"),
    ("flag_is_not_waited_for", "race"),
    ("flag_is_ahead_of_a_kernel", "race"),
    ("flag_is_on_the_stack", "race"),
    ("total_is_read_once", "race"),
    ("total_is_stored_to", "race"),
    ("flag_is_never_set", "timeout"),
    ("host_sets_the_flag_first", "race"),
    ("kernel_answers_and_waits", "unsupported"),
    ("later_kernel_sets_the_flag", "race"),
];

/// The cases of `kernel_faults.cu`.
const KERNEL_FAULTS: [(&str, &str); 14] = [
    ("atomic_of_block_scope", "race"),
    ("reader_has_no_fence", "race"),
    ("first_block_clears_the_counter", "race"),
    ("test_expects_an_order", "race"),
    ("look_back_forgets_a_sum", "race"),
    ("blocks_store_equal_sums", "race"),
    ("release_belongs_to_one_flag", "race"),
    ("relaxed_arrival", "race"),
    ("barrier_inside_a_branch", "barrier-divergence"),
    ("shared_arrays_are_packed", "misaligned"),
    ("index_overflows", "out-of-bounds"),
    ("resident_blocks_meet", "ok"),
    ("bulk_store_into_written_memory", "ok"),
    ("barrier_of_one_warp_counts", "ok"),
];

/// The cases of `erased_faults.cu`.
const ERASED_FAULTS: [(&str, &str); 11] = [
    ("relaxed_arrival_of_a_constant", "race"),
    ("all_share_one_scalar", "race"),
    ("local_is_unset", "uninitialized"),
    ("shared_is_unset", "uninitialized"),
    ("variable_decides", "race"),
    ("one_block_of_a_later_launch", "race"),
    ("one_block_of_many", "uninitialized"),
    ("data_decides", "uninitialized"),
    ("array_runs_into_the_next", "out-of-bounds"),
    ("function_behind_a_pointer", "uninitialized"),
    ("flag_and_lock_in_shared_memory", "ok"),
];

#[test]
#[ignore = "needs nvcc"]
fn each_mistake_is_found_at_its_line_and_what_is_legal_earns_a_warning_at_most() {
    let program = Built::new("mistakes.cu", &[]);
    let source = fs::read_to_string(beside_the_tests("programs/mistakes.cu")).unwrap();
    MISTAKES.par_iter().for_each(|&(mistake, verdict)| {
        let run = program.run(&[mistake]);
        run.assert_verdict(verdict, &[]);
        run.assert_report(&format!("mistakes/{mistake}"));
        let names_it = |line: &str| {
            line.split("//").skip(1).flat_map(str::split_whitespace).any(|word| word == mistake)
        };
        let line = 1 + source.lines().position(names_it).unwrap();
        let first = &run.report[if verdict == "ok" { "warnings" } else { "findings" }][0];
        assert!(first["file"] == "mistakes.cu" && first["line"] == line, "{mistake}: {first}");
    });

    let right = program.run(&["none"]);
    right.assert_verdict("ok", &[]);
    assert_eq!(right.out, "4\n4040404\n4040404\n");
    assert_eq!(right.report["warnings"].to_string(), "[]");
    program.run(&["padding"]).assert_verdict("ok", &["harmless if they are a structure's padding"]);
    let lost = program.run(&["lost_printf"]);
    lost.assert_verdict("ok", &["`printf` never appears"]);
    assert!(!lost.out.contains("hello"));
}

/// Each case gets its verdict, and is `ok` once it is mended.
fn try_cases(program: &Built, folder: &str, cases: &[(&str, &str)]) {
    let misses = cases.par_iter().flat_map_iter(|&(case, verdict)| {
        let (faulty, mended) = (program.run(&[case]), program.run(&[case, "mended"]));
        faulty.assert_report(&format!("{folder}/{case}"));
        let runs = [(faulty, verdict), (mended, "ok")].into_iter();
        let missed = runs.filter(|(run, verdict)| run.report["verdict"] != *verdict);
        missed.map(move |(run, verdict)| format!("{case} is not {verdict}:\n{}\n", run.err))
    });
    let misses: String = misses.collect();
    assert!(misses.is_empty(), "{misses}");
}

#[test]
#[ignore = "needs nvcc"]
fn the_host_is_held_to_cudas_order() {
    try_cases(&Built::new("host_faults.cu", &[]), "host", &HOST_FAULTS);
}

#[test]
#[ignore = "needs nvcc"]
fn a_flag_orders_the_host_and_a_kernel_only_if_both_use_it_well() {
    let program = Built::new("flags.cu", &[]);
    try_cases(&program, "flags", &FLAG_FAULTS);
    program.run(&["another_thread_sets_the_flag", "mended"]).assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_optimiser_hides_no_fault() {
    let program = Built(tempfile::tempdir().unwrap());
    let build_and_run = ["-o", &program.program(), "-run", "-run-args", "local_is_unset"];
    let nvcc = [&["--", "nvcc", "erased_faults.cu"], &build_and_run[..]].concat();
    exec(&beside_the_tests("programs"), &nvcc).assert_verdict("uninitialized", &[]);
    try_cases(&program, "erased", &ERASED_FAULTS);
}

#[test]
#[ignore = "needs nvcc"]
fn no_friendly_order_hides_a_kernels_fault() {
    let program = Built::new("kernel_faults.cu", &[]);
    the_failing_order_can_be_replayed(&program);
    other_orders_repeat_nothing_that_the_program_does(&program);
    try_cases(&program, "kernels", &KERNEL_FAULTS);
}

fn the_failing_order_can_be_replayed(built: &Built) {
    let (program, case) = (built.program(), "test_expects_an_order");
    let found = built.run(&[case]);
    let order = found.report["findings"][0]["help"].as_str().unwrap().rsplit(' ').next().unwrap();
    let in_order = |order| exec(&beside_the_tests("."), &["--order", order, "--", &program, case]);
    in_order(order).assert_verdict("wrong", &["exit status 1"]);
    in_order("forward").assert_verdict("ok", &[]);
}

fn other_orders_repeat_nothing_that_the_program_does(built: &Built) {
    let folder = folder_of(&[("log.txt", "before\n"), ("spent.txt", "")]);
    // The shell makes the file again, while the trials are under way or still to come.
    let script = format!("{} has_side_effects && touch spent.txt", built.program());
    let mut command = exec_in(folder.path());
    command.args(["--", "sh", "-c", &script]).stdin(Stdio::piped());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed\n").unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !said.contains("could not run"), "{said}");
    assert_eq!(said.matches("exactly").count(), 1, "{said}");
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "6.79 typed\n");
    assert_eq!(fs::read_to_string(folder.path().join("log.txt")).unwrap(), "before\ntyped\n");
    assert!(folder.path().join("spent.txt").exists());
}
