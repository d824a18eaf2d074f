//! Capturing, building and launching graphs.

use diagnostic::Verdict;
use simulator::Launch;
use zerocopy::{FromBytes, IntoBytes};

use super::Gpu;
use super::copies::Copy3d;
use super::launches::{self, Request};
use super::table::{Address, Argument, Handle, In, Out, Table, Words};
use crate::errors::{Code, Result};
use crate::host::{Host, HostFunction};
use crate::queue::{CaptureMode, Graph, Node, StreamId};
use crate::work::{Copy, Direction, Extent, Fill, Side, Work};

/// A `cudaStreamCaptureStatus`.
const NOT_CAPTURING: i32 = 0;
const CAPTURING: i32 = 1;
const INVALIDATED: i32 = 2;
const UPDATE_SUCCEEDED: i32 = 0;

pub(super) fn add_calls(table: &mut Table) {
    table.add("cudaStreamBeginCapture cuStreamBeginCapture", begin_capture);
    table.add("cudaStreamEndCapture cuStreamEndCapture", end_capture);
    table.add("cudaStreamIsCapturing cuStreamIsCapturing", is_capturing);
    table.add(
        "cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode",
        exchange_mode,
    );

    table.add("cudaGraphCreate cuGraphCreate", create);
    table.add(
        "cudaGraphClone cuGraphClone cudaGraphInstantiate cudaGraphInstantiateWithFlags
         cuGraphInstantiate cuGraphInstantiateWithFlags",
        instantiate,
    );
    table.add("cudaGraphExecUpdate cuGraphExecUpdate", update);
    table.add("cudaGraphLaunch cuGraphLaunch", launch);
    table.add("cudaGraphUpload cuGraphUpload", upload);
    table.add("cudaGraphDestroy cuGraphDestroy cudaGraphExecDestroy cuGraphExecDestroy", destroy);
    table.add("cudaGraphGetNodes cuGraphGetNodes", get_nodes);
    table.add("cudaGraphAddDependencies", add_dependencies);
    table.add("cudaGraphExecKernelNodeSetParams", set_kernel);

    table.add("cudaGraphAddEmptyNode", |gpu: &mut Gpu, host: &mut Host, node: NewNode| {
        node.add(gpu, host, Work::Nothing)
    });
    table.add("cudaGraphAddKernelNode", add_kernel);
    table.add("cudaGraphAddHostNode", add_host_function);
    table.add("cudaGraphAddMemsetNode", add_fill);
    table.add("cudaGraphAddMemcpyNode", add_copy);
    table.add("cudaGraphAddMemcpyNode1D", add_linear_copy);
}

fn mode_of(number: u32) -> Result<CaptureMode> {
    let modes = [CaptureMode::Global, CaptureMode::ThreadLocal, CaptureMode::Relaxed];
    Ok(*modes.get(number as usize).ok_or(Code::INVALID_VALUE)?)
}

fn begin_capture(gpu: &mut Gpu, host: &mut Host, stream: StreamId, mode: u32) -> Result {
    gpu.queue.begin_capture(host, stream, mode_of(mode)?)
}

fn end_capture(gpu: &mut Gpu, host: &mut Host, stream: StreamId, out: Out<Handle>) -> Result {
    out.offer(host, 0)?;
    let graph = gpu.queue.end_capture(host, stream)?;
    out.offer(host, graph)
}

fn is_capturing(gpu: &mut Gpu, host: &mut Host, stream: StreamId, out: Out<i32>) -> Result {
    let status = match gpu.queue.capture_of(stream)? {
        None => NOT_CAPTURING,
        Some((_, false)) => CAPTURING,
        Some((_, true)) => INVALIDATED,
    };
    out.set(host, status)
}

fn exchange_mode(gpu: &mut Gpu, host: &mut Host, mode: Out<u32>) -> Result {
    let new = mode_of(host.program.read(mode.0)?)?;
    mode.set(host, gpu.queue.set_capture_mode(host.call.thread, new) as u32)
}

fn create(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>) -> Result {
    out.set(host, gpu.queue.add_graph(Graph::default()))
}

fn instantiate(gpu: &mut Gpu, host: &mut Host, out: Out<Handle>, graph: Handle) -> Result {
    let mut copy = Graph::default();
    copy.nodes = gpu.queue.graph(graph)?.in_order()?;
    out.set(host, gpu.queue.add_graph(copy))
}

fn update(
    gpu: &mut Gpu,
    host: &mut Host,
    runnable: Handle,
    graph: Handle,
    result: Out<i32>,
) -> Result {
    gpu.queue.graph(runnable)?.nodes = gpu.queue.graph(graph)?.in_order()?;
    result.set(host, UPDATE_SUCCEEDED)
}

fn launch(gpu: &mut Gpu, host: &mut Host, graph: Handle, stream: StreamId) -> Result {
    if gpu.queue.graph(graph).is_err() {
        let message = format!("`{}` is given no graph, so nothing runs", host.origin.name);
        let help = "check what the calls return that capture and instantiate it";
        host.fault(Verdict::InvalidLaunch, message, help);
    }
    gpu.queue.launch_graph(host, graph, stream)
}

fn upload(gpu: &mut Gpu, _: &mut Host, graph: Handle) -> Result {
    gpu.queue.graph(graph).map(drop)
}

fn destroy(gpu: &mut Gpu, _: &mut Host, graph: Handle) -> Result {
    Code::INVALID_VALUE.unless(gpu.queue.graphs.remove(&graph).is_some())
}

fn get_nodes(
    gpu: &mut Gpu,
    host: &mut Host,
    graph: Handle,
    list: Address,
    count: Out<usize>,
) -> Result {
    let mut nodes: Vec<_> = gpu.queue.graph(graph)?.nodes.iter().map(|node| node.handle).collect();
    if list != 0 {
        nodes.truncate(host.program.read(count.0)?);
        host.program.write(list, &nodes[..])?;
    }
    count.set(host, nodes.len())
}

fn add_dependencies(
    gpu: &mut Gpu,
    host: &mut Host,
    graph: Handle,
    earlier: In<Handle>,
    later: In<Handle>,
    count_in_12: usize,
    count_in_13: usize,
) -> Result {
    // CUDA 13 put another argument before the count.
    let count =
        if host.runtime_version < Some(launches::CUDA_13) { count_in_12 } else { count_in_13 };
    let graph = gpu.queue.graph(graph)?;
    for (earlier, later) in earlier.list(host, count)?.into_iter().zip(later.list(host, count)?) {
        graph.node(later)?.after.push(earlier);
    }
    Ok(())
}

/// The arguments that every call which adds a node begins with.
struct NewNode {
    out: Out<Handle>,
    graph: Handle,
    after: In<Handle>,
    count: usize,
}

impl Argument for NewNode {
    fn take(words: &mut Words) -> Result<Self> {
        let (out, graph, after, count) = Argument::take(words)?;
        Ok(Self { out, graph, after, count })
    }
}

impl NewNode {
    fn add(self, gpu: &mut Gpu, host: &mut Host, work: Work) -> Result {
        let (handle, after) = (gpu.queue.new_handle(), self.after.list(host, self.count)?);
        let node = Node { handle, after, origin: host.origin.clone(), work };
        gpu.queue.graph(self.graph)?.nodes.push(node);
        self.out.set(host, handle)
    }
}

/// A `cudaKernelNodeParams`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct KernelNode {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    _padding: u32,
    pointers: Address,
    extra: Address,
}

fn read_kernel(gpu: &mut Gpu, host: &mut Host, parameters: In<KernelNode>) -> Result<Work> {
    let KernelNode { function, grid, block, shared_bytes, pointers, extra, .. } =
        parameters.get(host)?;
    let launch = Launch::new(grid, block).shared_bytes(shared_bytes as usize);
    let request = Request { function, launch, is_cooperative: false, pointers, extra };
    launches::prepare(gpu, host, request).map(Work::Launch)
}

fn add_kernel(gpu: &mut Gpu, host: &mut Host, node: NewNode, parameters: In<KernelNode>) -> Result {
    let work = read_kernel(gpu, host, parameters)?;
    node.add(gpu, host, work)
}

fn set_kernel(
    gpu: &mut Gpu,
    host: &mut Host,
    graph: Handle,
    node: Handle,
    parameters: In<KernelNode>,
) -> Result {
    let work = read_kernel(gpu, host, parameters)?;
    let node = gpu.queue.graph(graph)?.node(node)?;
    (node.work, node.origin) = (work, host.origin.clone());
    Ok(())
}

fn add_host_function(
    gpu: &mut Gpu,
    host: &mut Host,
    node: NewNode,
    parameters: In<[u64; 2]>,
) -> Result {
    let [address, data] = parameters.get(host)?;
    node.add(gpu, host, Work::Callback(HostFunction { address, arguments: [data, 0, 0] }))
}

/// A `cudaMemsetParams`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct FillNode {
    address: Address,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    width: u64,
    height: u64,
}

fn add_fill(gpu: &mut Gpu, host: &mut Host, node: NewNode, parameters: In<FillNode>) -> Result {
    let it = parameters.get(host)?;
    Code::INVALID_VALUE.unless([1, 2, 4].contains(&it.element_bytes))?;
    let (to, elements) = (Side::rows(it.address, it.pitch), Extent::flat(it.width, it.height));
    let fill = Fill::new(to, it.value, it.element_bytes as usize, elements);
    fill.check(host, gpu.memory())?;
    node.add(gpu, host, Work::Fill(fill))
}

fn add_copy(gpu: &mut Gpu, host: &mut Host, node: NewNode, parameters: In<Copy3d>) -> Result {
    let (copy, direction) = parameters.get(host)?.decode()?;
    copy.check(host, gpu.memory(), direction)?;
    node.add(gpu, host, Work::Copy(copy))
}

fn add_linear_copy(
    gpu: &mut Gpu,
    host: &mut Host,
    node: NewNode,
    to: Address,
    from: Address,
    bytes: u64,
    direction: Direction,
) -> Result {
    let copy = Copy::linear(to, from, bytes);
    copy.check(host, gpu.memory(), direction)?;
    node.add(gpu, host, Work::Copy(copy))
}
