//! Allocating and freeing, and questions about pointers.

use zerocopy::{Immutable, IntoBytes};

use super::table::{Address, Handle, Out, Table, ignore};
use super::{Gpu, PRIMARY_CONTEXT};
use crate::errors::{Code, Result};
use crate::host::{Api, Host};
use crate::memory::{Kind, TOTAL_BYTES};
use crate::queue::StreamId;
use crate::work::Work;

/// What `cudaMallocPitch` rounds a row up to.
const PITCH_BYTES: u64 = 512;
/// There is one pool, and it is no different from plain device memory.
const THE_POOL: Handle = PRIMARY_CONTEXT + 1;
const NO_DEVICE: i32 = -2;

/// A `cudaMemoryType`.
mod memory_type {
    pub const UNREGISTERED: i32 = 0;
    pub const HOST: i32 = 1;
    pub const DEVICE: i32 = 2;
    pub const MANAGED: i32 = 3;
}

/// A `CUpointer_attribute`.
mod attribute {
    pub const CONTEXT: u32 = 1;
    pub const MEMORY_TYPE: u32 = 2;
    pub const DEVICE_POINTER: u32 = 3;
    pub const HOST_POINTER: u32 = 4;
    pub const IS_MANAGED: u32 = 8;
    pub const DEVICE_NUMBER: u32 = 9;
    pub const START: u32 = 11;
    pub const SIZE: u32 = 12;
}

pub(super) fn add_calls(table: &mut Table) {
    for (names, kind) in [
        ("cudaMalloc cuMemAlloc", Kind::Device),
        ("cudaMallocManaged cuMemAllocManaged", Kind::Managed),
        ("cudaMallocHost cudaHostAlloc cuMemAllocHost cuMemHostAlloc", Kind::Pinned),
    ] {
        table.add(names, move |gpu: &mut Gpu, host: &mut Host, out, bytes| {
            allocate(gpu, host, kind, out, bytes).map(drop)
        });
    }
    table.add("cudaMallocPitch cuMemAllocPitch", allocate_pitched);
    table.add("cudaMallocAsync cuMemAllocAsync", allocate_in_stream);
    table.add("cudaMallocFromPoolAsync cuMemAllocFromPoolAsync", allocate_from_pool);
    table.add("cudaFree cuMemFree", free_on_device);
    table.add("cudaFreeHost cuMemFreeHost", free_pinned);
    table.add("cudaFreeAsync cuMemFreeAsync", free_in_stream);
    table.add("cudaHostRegister cuMemHostRegister", register);
    table.add("cudaHostUnregister cuMemHostUnregister", unregister);

    table.add("cudaHostGetDevicePointer cuMemHostGetDevicePointer", get_device_pointer);
    table.add("cudaMemGetInfo cuMemGetInfo", get_room);
    table.add("cudaPointerGetAttributes", get_attributes);
    table.add("cuPointerGetAttribute", get_attribute);
    table.add("cuMemGetAddressRange", get_range);
    table.add("cudaMemPrefetchAsync cuMemPrefetchAsync cudaMemAdvise cuMemAdvise", advise);
    table.add("cudaStreamAttachMemAsync cuStreamAttachMemAsync", attach);
    table.add(
        "cudaDeviceGetDefaultMemPool cuDeviceGetDefaultMemPool cudaDeviceGetMemPool
         cuDeviceGetMemPool cudaMemPoolCreate cuMemPoolCreate",
        |_: &mut Gpu, host: &mut Host, out: Out<Handle>| out.set(host, THE_POOL),
    );
    table.add(
        "cudaMemPoolSetAttribute cuMemPoolSetAttribute cudaMemPoolTrimTo cuMemPoolTrimTo
         cudaMemPoolDestroy cuMemPoolDestroy cudaDeviceSetMemPool cuDeviceSetMemPool",
        ignore,
    );
}

fn allocate(
    gpu: &mut Gpu,
    host: &mut Host,
    kind: Kind,
    out: Out<Address>,
    len: u64,
) -> Result<Address> {
    if kind != Kind::Pooled {
        gpu.queue.forbid_beside_capture(host)?;
        let may_be_empty = kind == Kind::Pinned || host.call.api != Api::Driver;
        Code::INVALID_VALUE.unless(len > 0 || may_be_empty)?;
    }
    // If the allocation fails, the program is left with a null pointer.
    out.set(host, 0)?;
    let address = gpu.memory().allocate(host, kind, len, out.0)?;
    out.set(host, address).map(|()| address)
}

fn allocate_pitched(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Address>,
    pitch_out: Out<u64>,
    width: u64,
    height: u64,
) -> Result {
    let pitch = width.checked_next_multiple_of(PITCH_BYTES).ok_or(Code::OUT_OF_MEMORY)?;
    let address = allocate(gpu, host, Kind::Device, out, pitch.saturating_mul(height))?;
    gpu.memory().allocations.entry(address).and_modify(|it| it.rows = Some((width, pitch)));
    pitch_out.set(host, pitch)
}

fn allocate_in_stream(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Address>,
    len: u64,
    stream: StreamId,
) -> Result {
    gpu.queue.is_captured_now(stream)?;
    let address = allocate(gpu, host, Kind::Pooled, out, len)?;
    let Some((buffer, _)) = gpu.memory().locate(address) else { return Ok(()) };
    gpu.queue.submit(host, stream, Work::Allocate(buffer))
}

fn allocate_from_pool(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Address>,
    len: u64,
    _pool: Handle,
    stream: StreamId,
) -> Result {
    allocate_in_stream(gpu, host, out, len, stream)
}

/// The memory may be in use by any stream, so the call waits for them all.
fn free(gpu: &mut Gpu, host: &mut Host, address: Address, kinds: &[Kind]) -> Result {
    if address == 0 {
        return Ok(());
    }
    gpu.queue.forbid_beside_capture(host)?;
    gpu.queue.wait_for_all(host)?;
    let buffer = gpu.memory().begin_free(host, address, kinds)?;
    gpu.memory().release(host, buffer)
}

fn free_on_device(gpu: &mut Gpu, host: &mut Host, address: Address) -> Result {
    if gpu.memory().kind_at(address) != Some(Kind::Pooled) {
        return free(gpu, host, address, &[Kind::Device, Kind::Managed]);
    }
    let buffer = gpu.memory().begin_free(host, address, &[Kind::Pooled])?;
    gpu.queue.free_at_once(host, buffer)
}

fn free_pinned(gpu: &mut Gpu, host: &mut Host, address: Address) -> Result {
    free(gpu, host, address, &[Kind::Pinned])
}

fn free_in_stream(gpu: &mut Gpu, host: &mut Host, address: Address, stream: StreamId) -> Result {
    let is_captured = gpu.queue.is_captured_now(stream)?;
    if address == 0 {
        return Ok(());
    }
    let buffer = gpu.memory().begin_free(host, address, &[Kind::Device, Kind::Pooled])?;
    let work = if is_captured { Work::FreeInGraph(buffer) } else { Work::Free(buffer) };
    gpu.queue.submit(host, stream, work)
}

fn register(gpu: &mut Gpu, host: &mut Host, start: Address, len: u64) -> Result {
    gpu.memory().register(host, start, len)
}

fn unregister(gpu: &mut Gpu, host: &mut Host, address: Address) -> Result {
    Code::HOST_MEMORY_NOT_REGISTERED.unless(gpu.memory().near(address).is_some())?;
    free(gpu, host, address, &[Kind::Registered])
}

fn get_device_pointer(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Address>,
    address: Address,
) -> Result {
    Code::INVALID_VALUE.unless(gpu.memory().live(address)?.kind.is_mapped())?;
    out.set(host, address)
}

fn get_room(gpu: &mut Gpu, host: &mut Host, free: Out<u64>, total: Out<u64>) -> Result {
    free.set(host, TOTAL_BYTES - gpu.memory().allocated_bytes)?;
    total.set(host, TOTAL_BYTES)
}

/// A `cudaPointerAttributes`.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Attributes {
    memory_type: i32,
    device: i32,
    on_device: Address,
    on_host: Address,
}

fn get_attributes(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Attributes>,
    address: Address,
) -> Result {
    let kind = gpu.memory().live(address).ok().map(|allocation| allocation.kind);
    let attributes = Attributes {
        memory_type: match kind {
            None => memory_type::UNREGISTERED,
            Some(kind) if kind.is_on_the_host() => memory_type::HOST,
            Some(kind) if kind.is_managed() => memory_type::MANAGED,
            Some(_) => memory_type::DEVICE,
        },
        device: if kind.is_some() { 0 } else { NO_DEVICE },
        on_device: if kind.is_some() { address } else { 0 },
        on_host: if kind.is_none_or(Kind::is_mapped) { address } else { 0 },
    };
    out.set(host, attributes)
}

fn get_attribute(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Address,
    which: u32,
    address: Address,
) -> Result {
    let allocation = gpu.memory().live(address)?;
    let (program, kind) = (&mut host.program, allocation.kind);
    match which {
        attribute::CONTEXT => program.write(out, &PRIMARY_CONTEXT),
        // To the driver, managed memory is device memory.
        attribute::MEMORY_TYPE if kind.is_on_the_host() => program.write(out, &memory_type::HOST),
        attribute::MEMORY_TYPE => program.write(out, &memory_type::DEVICE),
        attribute::HOST_POINTER if !kind.is_mapped() => Err(Code::INVALID_VALUE.into()),
        attribute::DEVICE_POINTER | attribute::HOST_POINTER => program.write(out, &address),
        attribute::IS_MANAGED => program.write(out, &i32::from(kind.is_managed())),
        attribute::DEVICE_NUMBER => program.write(out, &0_i32),
        attribute::START => program.write(out, &allocation.start()),
        attribute::SIZE => program.write(out, &allocation.len),
        _ => Err(host.unsupported(&format!("attribute {which} of `cuPointerGetAttribute`"))),
    }
}

fn get_range(
    gpu: &mut Gpu,
    host: &mut Host,
    start: Out<Address>,
    len: Out<u64>,
    address: Address,
) -> Result {
    let allocation = gpu.memory().live(address)?;
    start.offer(host, allocation.start())?;
    len.offer(host, allocation.len)
}

/// Advice on where managed memory should lie can change only how fast a program is.
fn advise(gpu: &mut Gpu, _: &mut Host, address: Address) -> Result {
    Code::INVALID_VALUE.unless(gpu.memory().live(address)?.kind.is_managed())
}

fn attach(gpu: &mut Gpu, host: &mut Host, _: StreamId, address: Address) -> Result {
    advise(gpu, host, address)
}
