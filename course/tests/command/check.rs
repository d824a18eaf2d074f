//! What `episodes check` shows, accepts and refuses.

use std::collections::BTreeSet;
use std::fs;

use crate::{Finished, episodes, finish, in_workspace};

fn check(file: &str, options: &str) -> Finished {
    finish(episodes(&format!("check {options}")).arg(in_workspace(file)))
}

/// Checks these bytes, saved under an awkward path.
fn check_saved(extension: &str, bytes: impl AsRef<[u8]>, options: &str) -> Finished {
    let folder = tempfile::Builder::new().prefix("my kernels é ").tempdir().unwrap();
    let file = folder.path().join("trasposta (1) ü").with_extension(extension);
    fs::write(&file, bytes).unwrap();
    finish(episodes(&format!("check {options}")).arg(file))
}

fn text_of(file: &str) -> String {
    fs::read_to_string(in_workspace(file)).unwrap()
}

const SEVERAL: &str = "course/tests/kernels/several.ptx";

#[test]
fn ptx_needs_no_compiler_and_is_quoted_by_its_own_lines() {
    check(SEVERAL, "--kernel tiled").assert_says(
        0,
        &[
            "ld.shared.f32",
            "32.0 wavefronts a request, ideal 1.0",
            "Not checked: copy, naive",
            "verdict: ok",
        ],
    );
    check(SEVERAL, "--kernel no_barrier")
        .assert_says(1, &["error[race]", "st.shared.f32", "ld.shared.f32", "__syncthreads()"]);
    for copy in ["--copy", "--expect copy"] {
        check(SEVERAL, &format!("--kernel copy --tile 8x32 {copy}"))
            .assert_says(0, &["verdict: ok"]);
    }
    check(SEVERAL, "--kernel copy --tile 8x32").assert_says(
        1,
        &["should hold in[1][0], but holds in[0][1]", "####", "copied, not transposed"],
    );
}

#[test]
fn a_launch_that_does_not_fit_the_kernel_says_so() {
    check(SEVERAL, "--kernel tiled --copy").assert_says(1, &["a copy leaves each value"]);
    check(SEVERAL, "--kernel naive")
        .assert_says(0, &["--block 32x8 --tile 8x32", "whole tiles only"]);
    check(SEVERAL, "--kernel naive --tile 32x32")
        .assert_says(1, &["never written", "it is sound with --block 32x8 --tile 8x32"]);
    check(SEVERAL, "--kernel dynamic").assert_says(1, &["out-of-bounds", "--shared-bytes"]);
}

#[test]
fn a_cell_is_followed_in_the_report_and_in_its_json() {
    check(SEVERAL, "--kernel tiled --size 64 --cell 3,40")
        .assert_says(0, &["stores it to out[3][40]", "loads it from in[40][3]", "verdict: ok"]);
    let json = check(SEVERAL, "--kernel tiled --size 64 --cell 3,40 --json").json();
    assert_eq!(json["cell"]["steps"][4]["place"]["cell"], serde_json::json!([40, 3]));

    for cell in ["3x40", "-1,2", "1,2,3", "1.5,2", ","] {
        check(SEVERAL, &format!("--kernel tiled --cell {cell}")).assert_says(2, &["as in 3,5"]);
    }
    check(SEVERAL, "--kernel tiled --size 64 --cell 0,64").assert_says(2, &["is 64 x 64 here"]);
    let racy = check(SEVERAL, "--kernel no_barrier --size 64 --cell 0,64");
    racy.assert_says(1, &["error[race]"]);
    assert!(racy.err.contains("--cell is left out"), "{racy:?}");
}

#[test]
fn bad_calls_exit_with_2() {
    check("nothing.cu", "").assert_says(2, &["cannot read"]);
    check("common", "").assert_says(2, &["not a regular file"]);
    check(SEVERAL, "").assert_says(2, &["--kernel: copy, naive"]);
    check(SEVERAL, "--kernel other").assert_says(2, &["it has: copy"]);
    check(SEVERAL, "--kernel idle").assert_says(2, &["must take (float* out", "--args"]);
    for (options, cause) in [
        ("--size 64x32", "must be square"),
        ("--size 100000", "the nearest size that works"),
        ("--tile 0x32", "at least one row"),
        ("--block 64x32", "2048 threads"),
        ("--block 32,8", "as in 32x8"),
        ("--shared-bytes 999999", "bytes of shared memory"),
        ("--device gpu", "needs a GPU"),
        ("--grid 0", "a grid of"),
        ("--args out,in", "has 3 parameters"),
        ("--args out,in,in", "it is no pointer"),
        ("--args out,in,3000000000", "it holds only"),
        ("--args out,in[9],rows", "has 65536 elements"),
        ("--args out,out,rows", "one `in` and one `out`"),
        ("--args out,in[99999999999],rows --expect nothing", "at most 1100"),
        ("--expect flip", "takes transpose, copy, nothing"),
        ("--expect absent.cu", "cannot use the reference"),
        ("--tolerance 0.1", "needs `--expect REFERENCE.cu`"),
        ("--arch ampere", "as in sm_80"),
    ] {
        check(SEVERAL, &format!("--kernel tiled {options}")).assert_says(2, &[cause]);
    }
    check_saved("cu", " ".repeat(300_000), "").assert_says(2, &["size limit of 256 KiB"]);
    check_saved("cu", b"\x7fELF\x02\x01\0\0", "").assert_says(2, &["binary"]);
}

#[test]
fn a_numpy_file_gives_a_buffer_and_the_size() {
    let header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (64, 64)}";
    let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header].concat();
    let file = tempfile::Builder::new().suffix(".npy").tempfile().unwrap();
    let options =
        format!("--kernel copy --args out,{},rows --expect nothing", file.path().display());

    fs::write(&file, [start.clone(), 0.5f64.to_le_bytes().repeat(64 * 64)].concat()).unwrap();
    check(SEVERAL, &options).assert_says(0, &["--size 64", ".npy[4096] of 4 bytes"]);
    fs::write(&file, start).unwrap();
    check(SEVERAL, &options).assert_says(2, &["should hold 32768 bytes, but has 0"]);
}

#[test]
fn damaged_or_unknown_ptx_gets_a_verdict_at_its_line() {
    let ptx = text_of(SEVERAL);
    let line = ptx.lines().position(|line| line.contains("bar.sync")).unwrap() + 1;
    for (replacement, verdict) in [("bar.sync ) ", "compile-error"), ("pmevent", "unsupported")] {
        let report =
            check_saved("PTX", ptx.replace("bar.sync", replacement), "--json --kernel tiled")
                .json();
        assert_eq!([&report["verdict"], &report["findings"][0]["kind"]], [verdict; 2]);
        assert_eq!(report["findings"][0]["line"], line);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_file_gives_the_same_report_however_it_was_saved() {
    let clean =
        format!("// Perché?\n{}", text_of("crates/checker/tests/cases/basic/no_barrier.cu"));
    let expected = check_saved("cu", &clean, "--json").json();
    assert_eq!([&expected["findings"][0]["line"], &expected["findings"][0]["other_line"]], [11, 7]);
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.chars().map(|latin| latin as u8).collect(),
        clean.replace(' ', "\u{a0}").into_bytes(),
    ] {
        assert_eq!(check_saved("cu", bytes, "--json").json(), expected);
    }
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn the_view_annotates_the_source_and_draws_the_worst_line() {
    let expected = [
        "global store: 32.0 sectors a request, ideal 4.0",
        "4 of 32 bytes used",
        "1024 bytes apart",
    ];
    check("crates/checker/tests/cases/basic/naive.cu", "--tile 8x32").assert_says(0, &expected);
    check("crates/checker/tests/cases/basic/typo.cu", "")
        .assert_says(1, &["typo.cu:7:3", "did you mean"]);
    check("crates/checker/tests/cases/styles/talkative.cu", "--tile 8x32")
        .assert_says(0, &["cell -3  1.50 0xff 1099511627776! %\n"]);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn host_code_is_left_out_and_named_if_the_kernel_uses_it() {
    let program = format!(
        "int offset;\nstd::vector<float> results;\n{}",
        text_of("crates/checker/tests/cases/basic/whole_file.cu")
    );
    check_saved("cu", &program, "--tile 8x32").assert_says(0, &["verdict: ok"]);
    check_saved("cu", program.replace("+ x]", "+ x + offset]"), "")
        .assert_says(1, &["compile-error", "`offset` is host code"]);
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_compiler_bomb_meets_the_limit() {
    let doubling: String =
        (1..40).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
    let bomb = format!(
        "#define M0 out[0] += n;\n{doubling}\
         __global__ void k(float* out, float* in, int n) {{ M39 }}"
    );
    check_saved("cu", bomb, "").assert_says(1, &["compile-error", "passed its limit"]);
}

#[test]
#[ignore = "needs a GPU"]
fn only_a_sound_kernel_reaches_the_gpu() {
    let on_gpu = |file| {
        finish(
            episodes("check --device gpu --json")
                .arg(in_workspace(file))
                .env_remove("CUDA_VISIBLE_DEVICES"),
        )
        .json()
    };
    assert_eq!(
        on_gpu("crates/checker/tests/cases/basic/width33.cu")["gpu"]["ceiling"]["fits_in_l2"],
        true
    );
    let faulty = on_gpu("crates/checker/tests/cases/basic/no_barrier.cu");
    assert!(faulty["verdict"] == "race" && faulty["gpu"].is_null());
}

#[test]
#[ignore = "needs a CUDA compiler"]
fn a_warp_that_trusts_volatile_is_told_so_once_for_each_line() {
    let file = in_workspace("crates/checker/tests/cases/any/volatile_warp_sum.cu");
    let call = "check --json --block 32 --grid 1 --args out[1],in[32] --expect nothing";
    let report = finish(episodes(call).arg(file)).json();
    let findings = report["findings"].as_array().unwrap();
    let lines: BTreeSet<_> = findings.iter().map(|it| it["line"].as_u64()).collect();
    assert_eq!((&report["verdict"], findings.len()), (&"race".into(), lines.len()));
    assert!(findings[0]["help"].as_str().unwrap().contains("`volatile` does not"));
}
