//! Projects that are built as their README says, and nvcc's options in the file form.

use std::path::Path;
use std::process::Command;

use crate::{exec, exec_in, folder_of};

/// A kernel that calls a function and reads a variable of another file.
const MAIN: &str = r#"#include <cstdio>
__device__ int scaled(int);
extern __device__ int factor;
static __device__ __noinline__ int own() { return 1; }
__global__ void compute(int *cells) { cells[threadIdx.x] = scaled(20) + factor - own(); }
int fetch(const int *cell);
int main(int count, char **) {
  int *cells;
  cudaMalloc(&cells, sizeof(int));
  compute<<<1, count>>>(cells);
  printf("result %d\n", fetch(cells));
}"#;
const SCALED: &str = "__device__ int factor = 2;
static __device__ __noinline__ int own() { return factor; }
__device__ int scaled(int number) { return own() * number + 1; }";
/// g++ compiles this one.
const FETCH: &str = "#include <cublas_v2.h>
#include <cuda_runtime.h>
int fetch(const int *cell) {
  int value;
  cublasGetVector(1, sizeof value, cell, 1, &value, 1);
  return value;
}";

const MAKEFILE: &str = "CUDA_PATH = /usr/local/cuda
ARCH := $(shell nvidia-smi --query-gpu=name,compute_cap --format=csv,noheader | tail -c 4 | tr -d .)
NVCC = /usr/local/cuda-12.4/bin/nvcc -gencode arch=compute_60,code=sm_60 -arch=sm_$(ARCH)
main: fetch.o main.o scaled.o
\t$(NVCC) -o $@ $^ -lcublas
%.o: %.cu
\t$(NVCC) -O3 -dc $<
fetch.o: fetch.cpp
\tg++ -I$(CUDA_PATH)/include -c $<
run: main
\t./main
";

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_COMPILER /usr/local/cuda/bin/nvcc)
project(example LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(main main.cu scaled.cu fetch.cpp)
set_target_properties(main PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES \"70;86\")
target_link_libraries(main CUDA::cublas)
";

fn project(build_file: (&str, &str)) -> tempfile::TempDir {
    folder_of(&[("main.cu", MAIN), ("scaled.cu", SCALED), ("fetch.cpp", FETCH), build_file])
}

#[track_caller]
fn assert_fails_outside(folder: &Path, script: &str, words: &str) {
    let output = Command::new("sh").args(["-c", script]).current_dir(folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains(words), "{script}: {said}");
}

#[test]
#[ignore = "needs nvcc and make"]
fn make_builds_for_the_simulator_and_a_real_build_refuses_what_is_left() {
    let folder = project(("Makefile", MAKEFILE));
    let run = exec(folder.path(), &["--", "make", "-j2", "run"]);
    run.assert_verdict("ok", &["`compute`: 1 launch"]);
    assert!(run.out.ends_with("result 42\n"), "{}", run.out);
    exec(folder.path(), &["--", "./main", "two threads"]).assert_report("built_by_make");

    assert_fails_outside(folder.path(), "make run", "was built for the simulator");
    assert_fails_outside(folder.path(), "g++ main.o", "this_was_built_by_episodes_exec");
}

#[test]
#[ignore = "needs nvcc and make"]
fn make_is_led_to_our_toolkit_even_if_its_path_has_a_space() {
    let makefile = "TOOLS = /usr/local/cuda-12.4/bin
all:
\t@$(TOOLS)/__nvcc_device_query
\t@$(CUDA_HOME)/bin/nvidia-smi --query-gpu=index,compute_cap --format=csv,noheader
";
    let folder = folder_of(&[("Makefile", makefile)]);
    let mut command = exec_in(folder.path());
    command.env("EPISODES_CACHE", folder.path().join("my cache"));
    command.env("EPISODES_NVCC", compiler::nvcc::Nvcc::get().unwrap().path());
    let output = command.args(["--arch", "sm_86", "--", "make"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "860, 8.6\n", "{output:?}");
}

#[test]
#[ignore = "needs nvcc, make and cmake"]
fn cmake_finds_our_nvcc_and_libraries() {
    let folder = project(("CMakeLists.txt", CMAKE_LISTS));
    let script = "cmake -B build && cmake --build build && build/main";
    let run = exec(folder.path(), &["--", "sh", "-c", script]);
    run.assert_verdict("ok", &["`compute`: 1 launch"]);
    assert!(run.out.ends_with("result 42\n"), "{}", run.out);
    let build_again = "touch main.cu && cmake --build build";
    assert_fails_outside(folder.path(), build_again, "builds only for the simulator");
}

#[test]
#[ignore = "needs nvcc"]
fn the_file_form_takes_nvccs_options_and_any_name() {
    let source = r#"#include <cstdio>
struct alignas(32) Eight { float cells[8]; };
__global__ void copy(Eight *cells) { cells[1] = cells[0]; }
int main() {
  Eight *cells;
  cudaGraph_t graph;
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  cudaMalloc(&cells, 2 * sizeof(Eight));
  cudaMemset(cells, 0, sizeof(Eight));
  copy<<<1, 1>>>(cells);
  // Only a default stream of the thread's own can be captured.
  int error = cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);
  copy<<<1, 1>>>(cells);
  printf("%d %d on the %s\n", error, cudaStreamEndCapture(0, &graph), device.name);
}"#;
    let folder = folder_of(&[("a,b$x.CU", source)]);
    let words = "-O3 -arch=sm_121 -o out -MMD -MF out.d a,b$x.CU --default-stream per-thread \
        -lcublas -lnvrtc --no-timeout";
    let run = exec(folder.path(), &words.split(' ').collect::<Vec<_>>());
    run.assert_verdict("ok", &["a,b$x.CU: `copy`", "`copy`: 1 launch"]);
    assert_eq!(run.out, "0 0 on the simulated GPU (sm_120)\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_with_the_address_sanitizer_can_be_copied() {
    let source = r#"int main() {
  int *cells, count = 1 << 18;
  cudaMallocManaged(&cells, count * sizeof(int));
  for (int cell = 0; cell < count; cell++) cells[cell] = cell;
  return cudaFree(cells);
}"#;
    let folder = folder_of(&[("main.cu", source)]);
    exec(folder.path(), &["-Xcompiler", "-fsanitize=address", "main.cu"]).assert_verdict("ok", &[]);
}

#[test]
#[ignore = "needs nvcc"]
fn atomics_of_16_bytes_work_where_the_hosts_accesses_are_checked() {
    let source = r#"#include <atomic>
#include <cstdio>
struct Pair { long first, second; };
std::atomic<Pair> pair;
int main() {
  int *cell;
  cudaMallocManaged(&cell, sizeof(int));
  pair = Pair{1, 2};
  Pair seen{1, 0};
  bool at_once = pair.compare_exchange_strong(seen, Pair{3, 4});
  bool at_last = pair.compare_exchange_strong(seen, Pair{5, 6});
  long before = pair.exchange(Pair{7, 8}).second;
  printf("%d %d %ld %ld\n", at_once, at_last, before, pair.load().second);
}"#;
    let folder = folder_of(&[("main.cu", source)]);
    let run = exec(folder.path(), &["main.cu", "-latomic"]);
    run.assert_verdict("ok", &[]);
    assert_eq!(run.out, "0 1 6 8\n");
}

#[test]
#[ignore = "needs nvcc"]
fn an_architecture_that_no_nvcc_knows_fails_the_build() {
    let folder = folder_of(&[("main.cu", "int main() {}")]);
    for command in ["-arch=sm_foo main.cu", "-- nvcc -arch=sm_foo main.cu"] {
        let output = exec_in(folder.path()).args(command.split(' ')).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("architecture 'sm_foo'"), "{said}");
    }
}
