//! Streams, events, callbacks and waiting.

use super::table::{Address, Handle, Out, Table, ignore, stream_of};
use super::{Gpu, contexts};
use crate::errors::{Code, Result};
use crate::host::{Host, HostFunction};
use crate::queue::{Event, Stream, StreamId};
use crate::work::{Moment, Work};

/// A lower number is a higher priority.
const HIGHEST_PRIORITY: i32 = -5;
const LOWEST_PRIORITY: i32 = 0;
const EVENT_DISABLE_TIMING: u32 = 2;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize", wait_for_device);
    table.add("cudaStreamSynchronize cuStreamSynchronize", wait_for_stream);
    table.add("cudaStreamQuery cuStreamQuery", ask_about_stream);
    table.add("cudaStreamCreate", |gpu: &mut Gpu, host: &mut Host, out| {
        create_stream(gpu, host, out, 0, LOWEST_PRIORITY)
    });
    table.add(
        "cudaStreamCreateWithFlags cuStreamCreate",
        |gpu: &mut Gpu, host: &mut Host, out, flags| {
            create_stream(gpu, host, out, flags, LOWEST_PRIORITY)
        },
    );
    table.add("cudaStreamCreateWithPriority cuStreamCreateWithPriority", create_stream);
    table.add("cudaStreamDestroy cuStreamDestroy", destroy_stream);
    table.add("cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange", get_priorities);
    table.add("cudaStreamGetPriority cuStreamGetPriority", get_priority);
    table.add("cudaStreamGetFlags cuStreamGetFlags", get_flags);
    table.add("cudaStreamGetDevice cuStreamGetDevice", get_device);
    table.add("cudaStreamGetId cuStreamGetId", get_id);
    table.add("cuStreamGetCtx", get_context);
    table.add("cudaStreamSetAttribute cuStreamSetAttribute", ignore);
    table.add("cudaLaunchHostFunc cuLaunchHostFunc", add_host_function);
    table.add("cudaStreamAddCallback cuStreamAddCallback", add_callback);

    table.add("cudaEventCreate", |gpu: &mut Gpu, host: &mut Host, out| {
        create_event(gpu, host, out, 0)
    });
    table.add("cudaEventCreateWithFlags cuEventCreate", create_event);
    table.add("cudaEventDestroy cuEventDestroy", destroy_event);
    table.add(
        "cudaEventRecord cuEventRecord cudaEventRecordWithFlags cuEventRecordWithFlags",
        record,
    );
    table.add("cudaStreamWaitEvent cuStreamWaitEvent", hold_stream);
    table.add("cudaEventSynchronize cuEventSynchronize", wait_for_event);
    table.add("cudaEventQuery cuEventQuery", ask_about_event);
    table.add("cudaEventElapsedTime cuEventElapsedTime", get_time);
}

fn wait_for_device(gpu: &mut Gpu, host: &mut Host) -> Result {
    gpu.queue.forbid_any_capture()?;
    gpu.queue.wait_for_all(host)
}

fn wait_for_stream(gpu: &mut Gpu, host: &mut Host, stream: StreamId) -> Result {
    gpu.queue.wait_for_stream(host, stream)
}

fn ask_about_stream(gpu: &mut Gpu, host: &mut Host, stream: StreamId) -> Result {
    gpu.queue.ask_about_stream(host, stream)
}

fn create_stream(
    gpu: &mut Gpu,
    host: &mut Host,
    out: Out<Handle>,
    flags: u32,
    priority: i32,
) -> Result {
    let priority = priority.clamp(HIGHEST_PRIORITY, LOWEST_PRIORITY);
    let context = Some(contexts::current(gpu, host));
    out.set(host, gpu.queue.create_stream(Stream { flags, priority, context }))
}

fn destroy_stream(gpu: &mut Gpu, _: &mut Host, stream: StreamId) -> Result {
    gpu.queue.destroy_stream(stream)
}

fn get_priorities(_: &mut Gpu, host: &mut Host, lowest: Out<i32>, highest: Out<i32>) -> Result {
    lowest.offer(host, LOWEST_PRIORITY)?;
    highest.offer(host, HIGHEST_PRIORITY)
}

fn get_priority(gpu: &mut Gpu, host: &mut Host, stream: StreamId, out: Out<i32>) -> Result {
    out.set(host, gpu.queue.stream(stream)?.priority)
}

fn get_flags(gpu: &mut Gpu, host: &mut Host, stream: StreamId, out: Out<u32>) -> Result {
    out.set(host, gpu.queue.stream(stream)?.flags)
}

fn get_device(_: &mut Gpu, host: &mut Host, _: StreamId, out: Out<i32>) -> Result {
    out.set(host, 0)
}

fn get_id(_: &mut Gpu, host: &mut Host, stream: Handle, out: Out<u64>) -> Result {
    out.set(host, stream)
}

fn get_context(gpu: &mut Gpu, host: &mut Host, stream: StreamId, out: Out<Handle>) -> Result {
    let own = gpu.queue.stream(stream)?.context;
    out.set(host, own.unwrap_or(contexts::current(gpu, host)))
}

fn add_host_function(
    gpu: &mut Gpu,
    host: &mut Host,
    stream: StreamId,
    address: Address,
    data: u64,
) -> Result {
    gpu.queue.submit(
        host,
        stream,
        Work::Callback(HostFunction { address, arguments: [data, 0, 0] }),
    )
}

fn add_callback(
    gpu: &mut Gpu,
    host: &mut Host,
    stream: Handle,
    address: Address,
    data: u64,
) -> Result {
    let function = HostFunction { address, arguments: [stream, Code::SUCCESS.0.into(), data] };
    gpu.queue.submit(host, stream_of(host, stream), Work::Callback(function))
}

fn create_event(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, flags: u32) -> Result {
    let event = gpu.queue.new_handle();
    gpu.queue.events.insert(event, Event::NotRecorded);
    if flags & EVENT_DISABLE_TIMING == 0 {
        gpu.queue.engine.timing.events.insert(event, Moment::default());
    }
    out.set(host, event)
}

fn destroy_event(gpu: &mut Gpu, _: &mut Host, event: Handle) -> Result {
    gpu.queue.engine.timing.events.remove(&event);
    Code::INVALID_HANDLE.unless(gpu.queue.events.remove(&event).is_some())
}

fn record(gpu: &mut Gpu, host: &mut Host, event: Handle, stream: StreamId) -> Result {
    gpu.queue.record(host, event, stream)
}

fn hold_stream(gpu: &mut Gpu, host: &mut Host, stream: StreamId, event: Handle) -> Result {
    gpu.queue.hold_stream(host, stream, event)
}

fn wait_for_event(gpu: &mut Gpu, host: &mut Host, event: Handle) -> Result {
    gpu.queue.wait_for_event(host, event)
}

fn ask_about_event(gpu: &mut Gpu, host: &mut Host, event: Handle) -> Result {
    gpu.queue.ask_about_event(host, event)
}

/// A time that has a call of cuBLAS in it is not a number, so that nobody compares with it.
fn get_time(gpu: &mut Gpu, host: &mut Host, out: Out<f32>, start: Handle, stop: Handle) -> Result {
    let (stop, start) = (gpu.queue.moment_of(host, stop)?, gpu.queue.moment_of(host, start)?);
    host.log().read_event_times = true;
    let milliseconds = (stop.microseconds - start.microseconds) / 1e3;
    out.set(host, if stop.blas_calls == start.blas_calls { milliseconds as f32 } else { f32::NAN })
}
