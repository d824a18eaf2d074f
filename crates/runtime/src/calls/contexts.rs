//! Contexts, and their settings. All the contexts of a process share one memory here.

use super::table::{Handle, Needs, Out, Table, TheDevice, always, ignore};
use super::{Gpu, PRIMARY_CONTEXT};
use crate::errors::{Code, Failure, Result};
use crate::host::Host;
use crate::work::PRINTED_BYTES;

/// An H100's value for each `cudaLimit`, by its number.
const LIMITS: [Option<u64>; 7] = [
    Some(1024),                 // The stack.
    Some(PRINTED_BYTES as u64), // The buffer for `printf`.
    Some(8 << 20),              // The heap.
    None,                       // The depth of waits in kernels, which it does not have.
    Some(2048),                 // Pending launches from kernels.
    Some(64),                   // What L2 fetches at once.
    Some(9_830_400),            // The part of L2 that can be set aside.
];
const CONTEXT_VERSION: i32 = 3020;
const LAZY_LOADING: i32 = 2;
/// Every card since Maxwell has banks of four bytes, whatever the program asks for.
const FOUR_BYTE_BANKS: i32 = 1;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cudaDeviceGetLimit cuCtxGetLimit", get_limit);
    table.add("cudaDeviceSetLimit cuCtxSetLimit", set_limit);
    table.add(
        "cuCtxGetDevice cuCtxGetFlags cudaDeviceGetCacheConfig cuCtxGetCacheConfig",
        always::<0>,
    );
    table.add("cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig", always::<FOUR_BYTE_BANKS>);
    table.add(
        "cudaSetDeviceFlags cuCtxSetFlags cudaDeviceSetCacheConfig cuCtxSetCacheConfig
         cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig cudaCtxResetPersistingL2Cache
         cudaProfilerStart cuProfilerStart cudaProfilerStop cuProfilerStop",
        ignore,
    );

    table.needs = Needs::Driver;
    table.add("cudaDeviceReset cudaThreadExit cuDevicePrimaryCtxReset", reset);
    table.add("cuDevicePrimaryCtxRetain", retain_primary);
    table.add("cuDevicePrimaryCtxGetState", get_primary_state);
    table.add("cuDevicePrimaryCtxRelease cuDevicePrimaryCtxSetFlags", super::devices::choose);
    table.add("cuCtxCreate", create);
    table.add("cuCtxDestroy", destroy);
    table.add("cuCtxPushCurrent", push);
    table.add("cuCtxPopCurrent", pop);
    table.add("cuCtxSetCurrent", set_current);
    table.add("cuCtxGetCurrent", get_current);
    table.add("cuCtxGetApiVersion", get_version);
    table.add("cuModuleGetLoadingMode", always::<LAZY_LOADING>);

    table.needs = Needs::Nothing;
    table.add("cuInit", initialize);
    table.add("cuGetExportTable", get_private_calls);
}

fn initialize(gpu: &mut Gpu, host: &mut Host) -> Result {
    gpu.driver_is_initialized = true;
    refuse_frameworks(host)
}

/// These bring NVIDIA's own runtime, or machine code.
fn refuse_frameworks(host: &mut Host) -> Result {
    const FRAMEWORKS: [(&str, &str); 4] =
        [("/libtorch", "PyTorch"), ("/cupy", "CuPy"), ("/numba", "Numba"), ("/jaxlib", "JAX")];
    host.process.look_at_loaded_files();
    let loaded = FRAMEWORKS.iter().find(|(path, _)| host.process.has_loaded(path));
    let Some((_, framework)) = loaded else { return Ok(()) };
    let message = format!("the program uses {framework}, which `exec` cannot run");
    let help = "put the kernel in a .cu file, and give that to `episodes check`";
    host.fault(diagnostic::Verdict::Unsupported, message, help);
    Err(Failure::Stop)
}

/// NVRTC can do without these. NVIDIA's own runtime cannot, which shows at the end.
fn get_private_calls(gpu: &mut Gpu, host: &mut Host) -> Result {
    refuse_frameworks(host)?;
    (gpu.wanted_private_calls, host.call.is_explained) = (true, true);
    Err(Code::NOT_SUPPORTED.into())
}

fn reset(gpu: &mut Gpu, host: &mut Host) -> Result {
    gpu.queue.reset(host)
}

fn retain_primary(_: &mut Gpu, host: &mut Host, out: Out<Handle>, _: TheDevice) -> Result {
    out.set(host, PRIMARY_CONTEXT)
}

fn get_primary_state(
    _: &mut Gpu,
    host: &mut Host,
    _: TheDevice,
    flags: Out<u32>,
    is_active: Out<i32>,
) -> Result {
    flags.set(host, 0)?;
    is_active.set(host, 1)
}

fn create(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>) -> Result {
    let context = gpu.queue.new_handle();
    out.set(host, context)?;
    push(gpu, host, context)
}

fn destroy(gpu: &mut Gpu, host: &mut Host, context: Handle) -> Result {
    gpu.queue.wait_despite_crash(host)?;
    gpu.thread(host).contexts.pop_if(|current| *current == context);
    Ok(())
}

fn push(gpu: &mut Gpu, host: &mut Host, context: Handle) -> Result {
    Code::INVALID_VALUE.unless(context != 0).map(|()| gpu.thread(host).contexts.push(context))
}

fn pop(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>) -> Result {
    let context = gpu.thread(host).contexts.pop().ok_or(Code::INVALID_CONTEXT)?;
    out.offer(host, context)
}

fn set_current(gpu: &mut Gpu, host: &mut Host, context: Handle) -> Result {
    let contexts = &mut gpu.thread(host).contexts;
    contexts.pop();
    contexts.extend((context != 0).then_some(context));
    Ok(())
}

pub(super) fn current(gpu: &mut Gpu, host: &Host) -> Handle {
    gpu.thread(host).contexts.last().copied().unwrap_or(0)
}

fn get_current(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>) -> Result {
    out.set(host, current(gpu, host))
}

fn get_version(_: &mut Gpu, host: &mut Host, _context: Handle, out: Out<i32>) -> Result {
    out.set(host, CONTEXT_VERSION)
}

fn usual_limit(which: u32) -> Result<u64> {
    Ok(LIMITS.get(which as usize).copied().flatten().ok_or(Code::UNSUPPORTED_LIMIT)?)
}

fn get_limit(gpu: &mut Gpu, host: &mut Host, out: Out<u64>, which: u32) -> Result {
    out.set(host, gpu.limits.get(&which).copied().unwrap_or(usual_limit(which)?))
}

fn set_limit(gpu: &mut Gpu, _: &mut Host, which: u32, value: u64) -> Result {
    usual_limit(which)?;
    gpu.limits.insert(which, value);
    Ok(())
}
