//! cuBLAS's handles and settings, its statuses, and its copies.

mod described;
mod descriptors;
mod matrices;
mod request;
mod vectors;

use std::collections::HashMap;

use diagnostic::Verdict;

pub(super) use descriptors::Descriptor;
use request::Route;

use super::Gpu;
use super::copies::{self, When};
use super::errors::wants_name;
use super::table::{Address, Handle, Needs, Out, Table, stream_of};
use crate::errors::{Failure, Result};
use crate::host::Host;
use crate::work::{Copy, Direction, Extent, Side};

const NOT_INITIALIZED: u32 = 1;
const INVALID_VALUE: u32 = 7;
pub(super) const EXECUTION_FAILED: u32 = 13;
const NOT_SUPPORTED: u32 = 15;
/// Each `cublasStatus_t`, with its name and its meaning.
#[rustfmt::skip]
const STATUSES: [(u32, &str, &str); 10] = [
    (0, "CUBLAS_STATUS_SUCCESS", "success"),
    (NOT_INITIALIZED, "CUBLAS_STATUS_NOT_INITIALIZED", "the library was not initialized"),
    (3, "CUBLAS_STATUS_ALLOC_FAILED", "the resource allocation failed"),
    (INVALID_VALUE, "CUBLAS_STATUS_INVALID_VALUE",
        "an unsupported value or parameter was passed to the function"),
    (8, "CUBLAS_STATUS_ARCH_MISMATCH",
        "the function requires an architectural feature absent from the device"),
    (11, "CUBLAS_STATUS_MAPPING_ERROR", "an access to GPU memory space failed"),
    (EXECUTION_FAILED, "CUBLAS_STATUS_EXECUTION_FAILED",
        "the function failed to launch on the GPU"),
    (14, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"),
    (NOT_SUPPORTED, "CUBLAS_STATUS_NOT_SUPPORTED", "the requested functionality is not supported"),
    (16, "CUBLAS_STATUS_LICENSE_ERROR", "the license check failed"),
];
/// That of the names in `shim/include/cublas_api.h`.
const VERSION: i32 = 130_002;
/// The one setting that changes more than speed or rounding. It is 1 if alpha and beta are on the
/// device.
const POINTER_MODE: &str = "PointerMode";

/// What a handle stands for.
#[derive(Clone, Default)]
pub(super) struct Settings {
    stream: Handle,
    /// By the name that follows `cublasSet` and `cublasGet`.
    modes: HashMap<&'static str, u32>,
}

pub(super) fn add_calls(table: &mut Table) {
    described::add_calls(table);
    matrices::add_calls(table);
    vectors::add_calls(table);
    table.add("cublasCreate cublasLtCreate", create);
    table.add("cublasSetStream", set_stream);
    table.add("cublasGetStream", get_stream);
    table.add("cublasGetVersion", get_version);
    table.add("cublasSetWorkspace", |gpu: &mut Gpu, host: &mut Host, handle| {
        settings(gpu, host, handle).map(drop)
    });
    for (set, get, mode) in [
        ("cublasSetPointerMode", "cublasGetPointerMode", POINTER_MODE),
        ("cublasSetMathMode", "cublasGetMathMode", "MathMode"),
        ("cublasSetAtomicsMode", "cublasGetAtomicsMode", "AtomicsMode"),
    ] {
        table.add(set, move |gpu: &mut Gpu, host: &mut Host, handle, value: u32| {
            settings(gpu, host, handle).map(|it| it.modes.extend([(mode, value)]))
        });
        table.add(get, move |gpu: &mut Gpu, host: &mut Host, handle, out: Out<u32>| {
            let value = settings(gpu, host, handle)?.modes.get(mode).copied();
            out.set(host, value.unwrap_or_default())
        });
    }
    table.add(
        "cublasSetMatrix cublasGetMatrix cublasSetMatrixAsync cublasGetMatrixAsync",
        copy_matrix,
    );
    table.add(
        "cublasSetVector cublasGetVector cublasSetVectorAsync cublasGetVectorAsync",
        copy_vector,
    );

    table.needs = Needs::Nothing;
    descriptors::add_calls(table);
    table.add("cublasDestroy cublasLtDestroy", destroy);
    table.add(
        "cublasGetStatusName cublasGetStatusString cublasLtGetStatusName cublasLtGetStatusString",
        status_text,
    );
}

/// The work is not done, so this is as much a fault as a launch that is refused.
fn refuse(host: &mut Host, status: u32, why: &str, help: &str) -> Failure {
    let name = STATUSES.iter().find(|it| it.0 == status).map_or("", |it| it.1);
    let message = format!("`{}` does nothing: {why}. It returns {name}", host.origin.name);
    host.fault(Verdict::InvalidLaunch, message, help);
    Failure::ReturnsStatus(status)
}

fn settings<'a>(gpu: &'a mut Gpu, host: &mut Host, handle: Handle) -> Result<&'a mut Settings> {
    let why = "its handle was never made, or was destroyed";
    gpu.blas
        .get_mut(&handle)
        .ok_or_else(|| refuse(host, NOT_INITIALIZED, why, "call `cublasCreate` first"))
}

fn route(gpu: &mut Gpu, host: &mut Host, handle: Handle) -> Result<Route> {
    let Settings { stream, modes } = settings(gpu, host, handle)?;
    let has_factors_on_device = modes.get(POINTER_MODE) == Some(&1);
    Ok(Route { stream: stream_of(host, *stream), has_factors_on_device })
}

fn create(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>) -> Result {
    let handle = gpu.queue.new_handle();
    gpu.blas.insert(handle, Settings::default());
    out.set(host, handle)
}

/// It frees the handle's memory, and so waits as `cudaFree` does.
fn destroy(gpu: &mut Gpu, host: &mut Host, handle: Handle) -> Result {
    if !gpu.blas.contains_key(&handle) {
        return Err(Failure::ReturnsStatus(NOT_INITIALIZED));
    }
    gpu.queue.wait_for_all(host)?;
    gpu.blas.remove(&handle);
    Ok(())
}

fn set_stream(gpu: &mut Gpu, host: &mut Host, handle: Handle, stream: Handle) -> Result {
    gpu.queue.stream(stream_of(host, stream))?;
    settings(gpu, host, handle).map(|settings| settings.stream = stream)
}

fn get_stream(gpu: &mut Gpu, host: &mut Host, handle: Handle, out: Out<Handle>) -> Result {
    let stream = settings(gpu, host, handle)?.stream;
    out.set(host, stream)
}

fn get_version(_: &mut Gpu, host: &mut Host, _: Handle, out: Out<i32>) -> Result {
    out.set(host, VERSION)
}

fn status_text(gpu: &mut Gpu, host: &mut Host, status: u32) -> Result<Address> {
    let known = STATUSES.iter().find(|it| it.0 == status);
    let text = known.map(|&(_, name, meaning)| if wants_name(host) { name } else { meaning });
    gpu.lasting_text(host, text.unwrap_or("unknown status"))
}

/// Each end is an address and the elements from one column to the next.
fn copy_matrix(
    gpu: &mut Gpu,
    host: &mut Host,
    [rows, cols, element_bytes]: [i32; 3],
    from: (Address, i32),
    to: (Address, i32),
    when: When,
) -> Result {
    if rows < 0 || cols < 0 || element_bytes <= 0 || from.1.min(to.1) < rows.max(1) {
        let why = "a size is negative, or a step is too small";
        return Err(refuse(host, INVALID_VALUE, why, "sizes and steps count elements"));
    }
    let bytes = |elements: i32| elements as u64 * element_bytes as u64;
    let [from, to] = [from, to].map(|(address, step)| Side::rows(address, bytes(step)));
    let copy = Copy { to, from, extent: Extent::flat(bytes(rows), cols as u64) };
    let is_to_device = host.origin.name.starts_with("cublasSet");
    let direction = if is_to_device { Direction::ToDevice } else { Direction::FromDevice };
    copies::submit(gpu, host, copy, direction, when)
}

fn copy_vector(
    gpu: &mut Gpu,
    host: &mut Host,
    [count, element_bytes]: [i32; 2],
    from: (Address, i32),
    to: (Address, i32),
    when: When,
) -> Result {
    copy_matrix(gpu, host, [1, count, element_bytes], from, to, when)
}
