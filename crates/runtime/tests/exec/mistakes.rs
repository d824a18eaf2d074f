//! The host's mistakes: each gets its verdict, its line and its explanation.

use std::fs;

use rayon::prelude::*;

use crate::{beside_the_tests, exec};

/// The mistake, the verdict, and words of the message. With `ok` it is a warning.
const MISTAKES: [(&str, &str, &str); 21] = [
    ("host_pointer", "out-of-bounds", "argument 2 of `twice` is a host pointer"),
    ("null_pointer", "out-of-bounds", "argument 1 of `twice` is a null pointer"),
    ("launch_after_free", "out-of-bounds", "`twice` is given `d_in`, which was freed on line 24"),
    ("copy_after_free", "out-of-bounds", "`cudaMemcpy` uses `d_in`, which was freed"),
    ("double_free", "out-of-bounds", "`cudaFree` frees `d_in`, which was freed"),
    ("managed_after_free", "out-of-bounds", "the host uses `both`, which was freed"),
    ("long_copy", "out-of-bounds", "needs 2048 bytes of its destination `d_in`, which has 1024"),
    ("short_host_array", "out-of-bounds", "destination on the host, which has 256 bytes"),
    ("wrong_direction", "out-of-bounds", "needs device memory as its source"),
    ("device_pointer_on_host", "out-of-bounds", "the host uses `d_out`, which is device memory"),
    ("short_copy", "uninitialized", "too short: it fills 256 of the 1024 bytes of `d_in`"),
    ("never_written", "uninitialized", "reads `d_in`, which was never written"),
    ("copy_of_nothing", "uninitialized", "nothing has written them"),
    ("half_written", "uninitialized", "nothing has written 512 of them, the first at byte 512"),
    ("unread_launch_error", "invalid-launch", "the program never reads it"),
    ("no_wait", "race", "byte 12 of `both` while the GPU may still be writing it"),
    ("no_wait_for_copy", "race", "while the GPU may still be writing it"),
    ("wrong_stream_waited_for", "race", "while the GPU may still be writing it"),
    (
        "streams_race",
        "race",
        "`twice` reads byte 0 of `d_out`, and `twice` on line 57 writes it in another stream",
    ),
    ("read_launch_error", "ok", "the grid's x is 0"),
    ("short_copy_back", "ok", "may be too short: it takes 256 of the 1024 bytes"),
];

#[test]
#[ignore = "needs nvcc"]
fn each_is_found_at_its_line() {
    let folder = beside_the_tests("programs");
    let source = fs::read_to_string(folder.join("mistakes.cu")).unwrap();
    MISTAKES.par_iter().for_each(|&(mistake, verdict, words)| {
        let run = exec(&folder, &["mistakes.cu", "--", mistake]);
        run.assert_verdict(verdict, &[words]);
        let names_it = |line: &str| {
            line.split("//").skip(1).flat_map(str::split_whitespace).any(|word| word == mistake)
        };
        let line = 1 + source.lines().position(names_it).unwrap();
        let first = &run.report[if verdict == "ok" { "warnings" } else { "findings" }][0];
        assert!(first["message"].as_str().unwrap().contains(words), "{first}");
        assert!(first["file"] == "mistakes.cu" && first["line"] == line, "{mistake}: {first}");
    });
}

#[test]
#[ignore = "needs nvcc"]
fn what_is_legal_earns_a_warning_at_most() {
    let run = |mistake| exec(&beside_the_tests("programs"), &["mistakes.cu", "--", mistake]);
    let right = run("none");
    right.assert_verdict("ok", &[]);
    assert_eq!(
        (&*right.out, right.report["warnings"].to_string()),
        ("4\n4040404\n4040404\n", "[]".into())
    );
    run("padding").assert_verdict("ok", &["harmless if they are a structure's padding"]);
    let lost = run("lost_printf");
    lost.assert_verdict("ok", &["`printf` never appears"]);
    assert!(!lost.out.contains("hello"));
}
