//! Questions about a kernel, and its settings.

use card::Card;
use card::limits::WARP;
use zerocopy::{Immutable, IntoBytes};

use super::Gpu;
use super::table::{Address, Handle, Out, Table, ignore};
use crate::code::Function;
use crate::errors::{Code, Result};
use crate::host::{Host, HostFunction};

/// The one `cudaFuncAttribute` that changes more than speed.
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
/// The program has not said how to divide L1 between the cache and shared memory.
const NO_CARVEOUT: i32 = -1;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cudaFuncGetAttributes", get_attributes);
    table.add("cuFuncGetAttribute cuKernelGetAttribute", get_attribute);
    table.add("cudaFuncSetAttribute cuFuncSetAttribute", set_attribute);
    table.add("cudaFuncSetCacheConfig cuFuncSetCacheConfig cudaFuncSetSharedMemConfig", ignore);
    table.add("cuFuncLoad", load);
    table.add(
        "cudaOccupancyMaxActiveBlocksPerMultiprocessor
         cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
         cuOccupancyMaxActiveBlocksPerMultiprocessor
         cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
        occupancy,
    );
    table.add(
        "cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags",
        best_block,
    );
}

pub(super) fn find<'a>(gpu: &'a mut Gpu, host: &mut Host, it: Handle) -> Result<&'a mut Function> {
    let engine = &mut gpu.queue.engine;
    engine.modules.function(host, &mut engine.memory, it)
}

fn load(gpu: &mut Gpu, host: &mut Host, function: Handle) -> Result {
    find(gpu, host, function).map(drop)
}

/// The start of a `cudaFuncAttributes`.
#[derive(Default, IntoBytes, Immutable)]
#[repr(C)]
struct Attributes {
    shared_bytes: usize,
    constant_bytes: usize,
    local_bytes: usize,
    most_threads: i32,
    registers: i32,
    ptx_version: i32,
    binary_version: i32,
    cache_mode: i32,
    most_dynamic_shared: i32,
    carveout: i32,
    about_clusters: [i32; 7],
}

fn attributes(gpu: &mut Gpu, host: &mut Host, function: Handle) -> Result<Attributes> {
    let capability = gpu.capability;
    let function = find(gpu, host, function)?;
    let resources = function.resources(host);
    Ok(Attributes {
        shared_bytes: function.static_shared_bytes(),
        local_bytes: resources.local_bytes as usize,
        most_threads: function.most_threads(host, &capability.sm) as i32,
        registers: resources.registers as i32,
        ptx_version: function.code().target as i32,
        binary_version: capability.number as i32,
        most_dynamic_shared: function.most_dynamic_shared() as i32,
        carveout: NO_CARVEOUT,
        ..Attributes::default()
    })
}

fn get_attributes(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Attributes>,
    function: Handle,
) -> Result {
    let attributes = attributes(gpu, host, function)?;
    out.set(host, attributes)
}

fn get_attribute(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<i32>,
    which: u32,
    function: Handle,
) -> Result {
    let it = attributes(gpu, host, function)?;
    let by_the_drivers_numbers = [
        it.most_threads,
        it.shared_bytes as i32,
        it.constant_bytes as i32,
        it.local_bytes as i32,
        it.registers,
        it.ptx_version,
        it.binary_version,
        it.cache_mode,
        it.most_dynamic_shared,
        it.carveout,
    ];
    let value = by_the_drivers_numbers.into_iter().chain(it.about_clusters).nth(which as usize);
    out.set(host, value.ok_or(Code::INVALID_VALUE)?)
}

fn set_attribute(
    gpu: &mut Gpu,
    host: &mut Host,
    function: Handle,
    which: u32,
    value: u32,
) -> Result {
    let most = gpu.capability.sm.most_shared_bytes();
    let function = find(gpu, host, function)?;
    if which == MAX_DYNAMIC_SHARED_BYTES {
        Code::INVALID_VALUE.unless(function.static_shared_bytes() + value as usize <= most)?;
        function.dynamic_shared_limit = Some(value as usize);
    }
    Ok(())
}

fn occupancy(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<u32>,
    function: Handle,
    threads: u32,
    shared_bytes: usize,
) -> Result {
    let sm = gpu.capability.sm;
    let blocks = find(gpu, host, function)?.resident_blocks(host, &sm, threads, shared_bytes);
    out.set(host, blocks)
}

/// The largest block that keeps the most threads in a multiprocessor, and how many such blocks fit.
/// `shared_bytes_of` may be a function from a block's size to its dynamic shared memory.
fn best_block(
    gpu: &mut Gpu,
    host: &mut Host,
    (grid, block): (Out<u32>, Out<u32>),
    function: Handle,
    shared_bytes_of: Address,
    shared_bytes: u64,
    limit: u32,
) -> Result {
    let sm = gpu.capability.sm;
    let function = find(gpu, host, function)?;
    let most = function.most_threads(host, &sm).min(if limit == 0 { u32::MAX } else { limit });
    let (mut best_blocks, mut best_threads) = (0, 0);
    for threads in (1..=most.div_ceil(WARP)).rev().map(|warps| most.min(WARP * warps)) {
        let shared_bytes = match shared_bytes_of {
            0 => shared_bytes,
            address => {
                host.program.call(HostFunction { address, arguments: [threads.into(), 0, 0] })?
            }
        };
        let blocks = function.resident_blocks(host, &sm, threads, shared_bytes as usize);
        if blocks * threads > best_blocks * best_threads {
            (best_blocks, best_threads) = (blocks, threads);
        }
    }
    grid.set(host, best_blocks * Card::h100().hardware.multiprocessors)?;
    block.set(host, best_threads)
}
