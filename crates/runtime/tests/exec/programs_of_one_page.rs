//! Building, running and reporting, shown on small programs.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::{Finished, beside_the_tests, exec, exec_in, folder_of};

fn run(source: &str) -> Finished {
    exec(folder_of(&[("a.cu", source)]).path(), &["a.cu"])
}

/// A program that launches `k` once, on 64 cells that hold zeros.
fn launching(kernel: &str) -> String {
    format!(
        "{kernel}\nint main() {{ int *p; cudaMalloc(&p, 256); cudaMemset(p, 0, 256); \
         k<<<1, 64>>>(p); return cudaDeviceSynchronize(); }}"
    )
}

#[test]
#[ignore = "needs nvcc"]
fn several_files_headers_macros_arguments_and_streams() {
    let main = r#"#include <cstdio>
#include "kernel.cuh"
int base();
int main(int, char **arguments) {
  int *cell, typed;
  scanf("%d", &typed);
  cudaMallocManaged(&cell, 4);
  k<<<1, 1>>>(cell, base() + typed);
  cudaDeviceSynchronize();
  printf("%s %d\n", arguments[1], *cell);
  fprintf(stderr, "its own words\n");
  return 3;
}"#;
    let kernel = "__device__ int twice(int);\n__global__ void k(int *p, int n) {\n  \
        *p = twice(n) + max(PAIR) + __CUDA_ARCH_LIST__;\n}";
    let folder = folder_of(&[
        ("my main.cu", main),
        ("my headers/kernel.cuh", kernel),
        ("twice.cu", "__device__ int twice(int n) { return 2 * n; }"),
        ("base.cpp", "int base() { return 20; }"),
    ]);
    let mut command = exec_in(folder.path());
    command.args([
        "-I",
        "my headers",
        "-DPAIR=1,2",
        "--arch",
        "sm_80",
        "my main.cu",
        "twice.cu",
        "base.cpp",
        "--",
        "--help",
    ]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"5\n").unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "--help 852\n", "{said}");
    for words in [
        "its own words",
        "my headers/kernel.cuh: `k`",
        "global store",
        "wrong: the program failed with exit status 3",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(output.status.code(), Some(1));
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_is_told_once_even_if_a_later_launch_has_it_and_the_program_then_crashes() {
    let run = run("#include <cstdlib>
__global__ void reverse(int *cells) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  cells[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
int main() {
  int *cells;
  cudaMalloc(&cells, 256);
  for (int threads : {1, 64, 62, 64}) reverse<<<1, threads>>>(cells);
  abort();
}");
    run.assert_verdict("race", &["the program crashed", "SIGABRT"]);
    assert_eq!(run.err.matches("error[race]").count(), 1, "{}", run.err);
    let (report, finding) = (&run.report, &run.report["findings"][0]);
    assert!(report["exit_status"] == 134 && report["kernels"][0]["launches"] == 4, "{report}");
    assert!(finding["kernel"] == "reverse" && finding["file"] == "a.cu", "{finding}");
}

#[test]
#[ignore = "needs nvcc"]
fn only_what_cannot_differ_is_skipped() {
    let run = exec(&beside_the_tests("programs"), &["repeats.cu"]);
    run.assert_verdict("ok", &[]);
    let expected = "copy: 1 2 3 4\naccumulate: 101 102 103 104\ncopy after a change: 1 2 3 4\n\
        restarted: 3 6 9 12\nwith new input: 0 2 3 4\nwith new input: 1 3 4 5\n\
        with new input: 3 3 4 5\nwith new input: 5 5 6 7\nfilled: 0 0 6 7\nfilled: 0 0 3 4\n\
        again\nagain\nagain\n";
    assert_eq!(run.out, expected);
    let kernels = run.report["kernels"].as_array().unwrap().iter();
    let counts: Vec<_> =
        kernels.map(|it| format!("{} of {}", it["simulated_launches"], it["launches"])).collect();
    assert_eq!(counts, ["2 of 101", "100 of 100", "2 of 100", "4 of 4", "1 of 3"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_tensor_map_made_by_the_host_works_in_a_kernel() {
    let run = exec(&beside_the_tests("programs"), &["tensor_map.cu"]);
    run.assert_verdict("ok", &["pad each row"]);
    assert_eq!(run.out, "a stride of 30 bytes: 1\ntile: 12 13 14 15 20 21 22 23\n");
}

#[test]
#[ignore = "needs nvcc"]
fn what_is_not_simulated_is_named() {
    let texture = run(
        "#include <cstdio>\nint main() {\n  puts(\"before\");\n  cudaDestroyTextureObject(1);\n  \
         puts(\"after\");\n}",
    );
    texture
        .assert_verdict("unsupported", &["`cudaDestroyTextureObject` is not simulated", "a.cu:4"]);
    assert!(texture.out == "before\n" && texture.report["exit_status"].is_null());
    run("#include <cublasLt.h>\nint main() { cublasSasum(0, 1, 0, 1, 0); }")
        .assert_verdict("unsupported", &["`cublasSasum` of cuBLAS"]);
    run("#include <cudnn_of_no_toolkit.h>").assert_verdict("unsupported", &["cuDNN"]);
    run(&launching("__global__ void child() {}\n__global__ void k(int *) { child<<<1, 1>>>(); }"))
        .assert_verdict("unsupported", &["dynamic parallelism"]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_compilers_errors_become_findings() {
    let typo = run("int main() {\n  return nothing;\n}");
    typo.assert_verdict("compile-error", &["\"nothing\" is undefined", "the program did not run"]);
    assert_eq!(typo.report["findings"][0]["line"], 2);
    run("#include \"timer.h\"").assert_verdict("compile-error", &["timer.h", "-I"]);
    run("__global__ void k(int *p) { __shared__ int all[20000]; all[*p] = 1; *p = all[9]; }")
        .assert_verdict("compile-error", &["too much shared data"]);
    run("__global__ void k() {}").assert_verdict("compile-error", &["episodes check"]);
}

#[test]
#[ignore = "needs nvcc"]
fn older_course_material_saved_on_windows_still_runs() {
    let source = "\u{feff}#include <cstdio>\r\nint main() {\r\n  cudaDeviceProp it;\r\n  \
        cudaGetDeviceProperties(&it, 0);\r\n  printf(\"%s %d\", it.name, it.clockRate);\r\n}";
    let folder = folder_of(&[]);
    std::fs::write(
        folder.path().join("a.cu"),
        source.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    let run = exec(folder.path(), &["a.cu"]);
    run.assert_verdict("ok", &[]);
    assert_eq!(run.out, "simulated GPU (sm_90) 1980000");
}

#[test]
#[ignore = "needs nvcc"]
fn only_a_stuck_kernel_is_a_timeout() {
    run(&launching("__global__ void k(volatile int *p) { while (*p == 0) {} }"))
        .assert_verdict("timeout", &["was stopped"]);
    // This takes more steps than `episodes check` allows a block.
    let long = "__global__ void k(int *p) { unsigned x = threadIdx.x; \
        for (int i = 0; i < 6000000; i++) x = (x ^ x >> 7) * x + i; p[threadIdx.x] = x; }";
    run(&launching(long)).assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn long_work_shows_the_time_left_and_an_interrupted_run_is_reported() {
    let kernel = "__global__ void k(int *p) { int x = blockIdx.x; \
        for (int i = 0; i < 999; i++) x = x * x + i; if (x == 1) atomicAdd(p, 1); }";
    let folder = folder_of(&[("a.cu", &launching(kernel).replace("<<<1,", "<<<2000000000,"))]);
    let mut child = exec_in(folder.path()).arg("a.cu").stderr(Stdio::piped()).spawn().unwrap();
    let (mut errors, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while !said.contains(" left") && errors.read_line(&mut said).unwrap() > 0 {}
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    errors.read_to_string(&mut said).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(
        said.contains("0% of 2000000000 blocks, about")
            && said.contains("interrupted `k`")
            && !said.contains("timeout"),
        "{said}"
    );
}

#[test]
#[ignore = "needs nvcc"]
fn the_host_may_not_read_a_variable_of_the_device() {
    run("__device__ int total;\nint main() { return total; }").assert_report("device_variable");
}
