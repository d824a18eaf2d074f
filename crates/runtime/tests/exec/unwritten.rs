//! Unwritten bytes of managed and pinned memory, and the padding that must not pass for them.

use rayon::prelude::*;

use crate::{Built, beside_the_tests, exec, folder_of};

/// Each case is found with these words, and is `ok` once it is mended.
fn find(program: &Built, cases: &[(&str, &str)]) {
    cases.par_iter().for_each(|&(case, phrase)| {
        program.run(&[case]).assert_verdict("uninitialized", &[phrase]);
        program.run(&[case, "mended"]).assert_verdict("ok", &[]);
    });
}

#[test]
#[ignore = "needs nvcc"]
fn a_gap_that_the_host_leaves_is_found_to_the_byte() {
    let cases = [
        ("last_half", "byte 79998 of"),
        ("alpha_of_each_pixel", "byte 3 of"),
        ("short_fill", "byte 39999 of"),
        ("short_read", "byte 39999 of"),
        ("gap_goes_to_a_file", "the host reads byte 39999 of"),
        ("threads_share_each_word", "byte 39999 of"),
        ("kernel_and_host_share_each_word", "the host reads byte 33 of"),
        ("text_has_no_end", "if that holds zeros"),
    ];
    // The second is how Ubuntu's g++ optimises.
    for options in [&[][..], &["-O2", "-D_FORTIFY_SOURCE=2"]] {
        find(&Built::new("gaps.cu", options), &cases);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_gap_is_found_in_a_program_with_accesses_that_no_check_sees() {
    let cases = [
        ("passed_by_value", "if that holds zeros"),
        ("past_the_end_of_a_string", "byte 39999 of"),
        ("last_half", "byte 79998 of"),
    ];
    find(&Built::new("gaps.cu", &["-DHIDDEN"]), &cases);
}

#[test]
#[ignore = "needs nvcc"]
fn a_kernel_may_copy_padding_and_an_unset_field_but_not_use_them() {
    let cases = [
        ("copied_field_is_used", "uninitialized `grow_older`"),
        ("copied_field_is_printed", "unwritten bytes that `cudaMemcpy` brings it"),
        ("host_fills_the_fields", "byte 496 of"),
        ("vector_lacks_an_element", "uninitialized `reverse<float4>`"),
    ];
    let program = Built::new("padding.cu", &[]);
    find(&program, &cases);
    for (mended, verdict) in [("", "unsupported"), ("mended", "ok")] {
        let script = format!("echo y | {} gaps_cannot_be_judged {mended}", program.program());
        exec(&beside_the_tests("programs"), &["--", "sh", "-c", &script])
            .assert_verdict(verdict, &[]);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_hole_is_found_in_code_that_another_compiler_built() {
    let program = Built(tempfile::tempdir().unwrap());
    // The first use of nvcc gives the toolkit its headers.
    let script = format!("nvcc -V && g++ -O3 other_compiler.cpp -lcuda -o {}", program.program());
    exec(&beside_the_tests("programs"), &["--", "sh", "-c", &script]).assert_verdict("ok", &[]);
    program.run(&["600", "301"]).assert_verdict("uninitialized", &[]);
    program.run(&["1", "0"]).assert_verdict("uninitialized", &["reads byte 0 of"]);
    program.run(&["200000", "150001"]).assert_verdict("uninitialized", &["if that holds zeros"]);
    program.run(&["200000", "-1"]).assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_host_may_copy_an_unset_field_but_not_use_it() {
    let program = Built(tempfile::tempdir().unwrap());
    // Our nvcc has reads checked, and g++ alone copies with loads of many widths.
    for compiler in ["nvcc -x cu", "g++ -O0", "g++ -O2", "g++ -Os"] {
        let script = format!("{compiler} unset_field.cpp -lcudart -o {}", program.program());
        exec(&beside_the_tests("programs"), &["--", "sh", "-c", &script]).assert_verdict("ok", &[]);
        for structure in ["pair", "ints", "longs", "many"] {
            for (unset, other) in [("0", "1"), ("1", "0")] {
                program.run(&[structure, unset, other]).assert_verdict("ok", &[]);
                program.run(&[structure, unset, unset]).assert_verdict("uninitialized", &[]);
            }
        }
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_value_that_equals_the_pattern_of_unwritten_memory_is_written_all_the_same() {
    let source = r#"#include <cuda_runtime.h>
int main() {
  unsigned char *bytes;
  cudaMallocHost(&bytes, 1024);
  int counts[256] = {};
  for (int at = 0; at < 1024; at++) bytes[at] = at / 4, counts[bytes[at]]++;

  int *numbers, *on_device, count = 400000;
  cudaMallocHost(&numbers, count * sizeof(int));
  cudaMalloc(&on_device, count * sizeof(int));
  for (int at = 0; at < count; at++) numbers[at] = -at;
  cudaMemcpy(on_device, numbers, count * sizeof(int), cudaMemcpyDefault);
  cudaMemcpy(numbers, on_device, count * sizeof(int), cudaMemcpyDefault);
  return counts[0xB3] != 4 || numbers[328269] != (int)0xFFFAFDB3;
}"#;
    let folder = folder_of(&[("main.cpp", source)]);
    for compiler in ["nvcc -x cu", "g++"] {
        let script = format!("nvcc -V && {compiler} main.cpp -lcudart && ./a.out");
        let run = exec(folder.path(), &["--", "sh", "-c", &script]);
        run.assert_verdict("ok", &[]);
        assert!(!run.err.contains("padding"), "{}", run.err);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_store_may_fill_one_page_and_begin_the_next() {
    let source = r#"#include <cuda_runtime.h>
#include <cstring>
int main() {
  char *packed;
  cudaMallocHost(&packed, 8195);
  memset(packed, 0, 3);
  for (int at = 3; at < 8195; at += sizeof at) memcpy(packed + at, &at, sizeof at);
  return packed[3] != 3;
}"#;
    let folder = folder_of(&[("main.cpp", source)]);
    let script = "nvcc -V && g++ main.cpp -lcudart && timeout 60 ./a.out";
    exec(folder.path(), &["--", "sh", "-c", script]).assert_verdict("ok", &[]);
}
