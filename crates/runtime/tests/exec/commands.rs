//! `episodes exec -- COMMAND`: programs that are built already.

use std::env;
use std::fs::File;
use std::io::Read;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use crate::{Finished, exec};

const PTX: &str = "
.version 8.0
.target sm_75
.address_size 64
.visible .entry number(.param .u64 out) {
  .reg .b32 %lane;
  .reg .b64 %address;
  ld.param.u64 %address, [out];
  mov.u32 %lane, %tid.x;
  mad.wide.u32 %address, %lane, 4, %address;
  st.global.u32 [%address], %lane;
  ret;
}";

/// A reader's own cudarc program: 32 threads write their numbers.
fn number_the_cells(ptx: Ptx, cells: usize) {
    let context = CudaContext::new(0).unwrap();
    let stream = context.new_stream().unwrap();
    let kernel = context.load_module(ptx).unwrap().load_function("number").unwrap();
    let mut out = stream.alloc_zeros::<u32>(cells).unwrap();
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel takes one pointer. If it runs past the end, it does so on the simulator.
    unsafe { stream.launch_builder(&kernel).arg(&mut out).launch(config) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), (0..cells as u32).collect::<Vec<_>>());
    println!("on the {}", context.name().unwrap());
}

/// This test program is also the command, and then runs only the test with this name.
fn as_a_command(test: &str, program: fn()) -> Option<Finished> {
    if env::var_os("SIMULATED_GPU_FOLDER").is_some() {
        program();
        return None;
    }
    let this = env::current_exe().unwrap();
    Some(exec(
        &env::temp_dir(),
        &["--", this.to_str().unwrap(), test, "--nocapture", "--include-ignored"],
    ))
}

#[test]
fn a_cudarc_program_runs() {
    let Some(run) = as_a_command("a_cudarc_program_runs", || number_the_cells(PTX.into(), 32))
    else {
        return;
    };
    run.assert_verdict("ok", &["`number`: 1 launch"]);
    assert!(run.out.contains("on the simulated GPU (sm_90)"), "{}", run.out);
    assert_eq!(run.report["kernels"][0]["counters"]["global_store_sectors"], 4);
}

#[test]
fn a_cudarc_program_is_checked() {
    let Some(run) =
        as_a_command("a_cudarc_program_is_checked", || number_the_cells(PTX.into(), 30))
    else {
        return;
    };
    run.assert_verdict(
        "out-of-bounds",
        &["st.global.u32", "which has 120 bytes", "the program succeeded"],
    );
}

#[test]
fn a_cudarc_program_may_read_only_what_it_has_written() {
    let fill_from_a_file = || {
        // SAFETY: any bits are a `u8`.
        let mut pinned = unsafe { CudaContext::new(0).unwrap().alloc_pinned::<u8>(64) }.unwrap();
        let bytes = pinned.as_mut_slice().unwrap();
        File::open("/dev/zero").unwrap().read_exact(&mut bytes[..32]).unwrap();
        println!("{} {}", bytes[31], bytes[32]);
    };
    let Some(run) = as_a_command("only_what_it_has_written", fill_from_a_file) else { return };
    run.assert_verdict("uninitialized", &["reads byte 32 of", "the program succeeded"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_cudarc_program_can_compile_its_kernels() {
    let compile = || {
        let source =
            r#"extern "C" __global__ void number(int *out) { out[threadIdx.x] = threadIdx.x; }"#;
        number_the_cells(cudarc::nvrtc::compile_ptx(source).unwrap(), 32);
    };
    compiler::Compiler::pinned_nvrtc().unwrap();
    let Some(run) = as_a_command("can_compile_its_kernels", compile) else { return };
    run.assert_verdict("ok", &["`number`: 1 launch"]);
}

#[test]
fn a_command_that_never_calls_cuda_is_not_passed_in_silence() {
    exec(&env::temp_dir(), &["--", "true"]).assert_verdict("ok", &["none was checked"]);
    exec(&env::temp_dir(), &["--", "false"]).assert_verdict("wrong", &["exit status 1"]);
}
