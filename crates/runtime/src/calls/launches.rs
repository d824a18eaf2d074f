//! Launching a kernel, or refusing to as CUDA would.

use std::rc::Rc;

use card::Card;
use card::limits::{BLOCK, BLOCK_THREADS, GRID};
use diagnostic::Verdict;
use simulator::{Kernel, Launch};
use zerocopy::{FromBytes, IntoBytes};

use super::refusals::Purpose;
use super::table::{Address, Argument, Handle, In, Table, Words, stream_of};
use super::{Gpu, functions};
use crate::code::Function;
use crate::errors::{Code, Failure, Result};
use crate::host::{Api, Host};
use crate::queue::StreamId;
use crate::work::{KernelLaunch, Work};

/// A block this small has room for any number of registers, so the assembler need not be asked.
const ALWAYS_FITS: usize = 256;
pub(super) const CUDA_13: u32 = 13_000;
/// Numbers of a `cudaLaunchAttribute`.
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
/// In a list of extras, this key comes before the address of a buffer with all the arguments.
const BUFFER_POINTER: u64 = 1;

pub(super) fn add_calls(table: &mut Table) {
    table.add("__cudaLaunchKernel cudaLaunchKernel cudaLaunchCooperativeKernel", from_runtime);
    table.add("cuLaunchKernel cuLaunchCooperativeKernel", from_driver);
    table.add("cudaLaunchKernelExC cuLaunchKernelEx", from_configuration);
    table.add("cudaLaunchWithoutConfiguration", without_configuration);
}

/// The compiler cannot see this mistake if the kernel is called through a pointer.
fn without_configuration(_: &mut Gpu, host: &mut Host) -> Result {
    let message = "a kernel is called as a plain function, so it is not launched".into();
    let help = "a kernel needs `<<<grid, block>>>`, also when it is called through a pointer";
    host.fault(Verdict::InvalidLaunch, message, help);
    Err(Code::MISSING_CONFIGURATION.into())
}

/// A `dim3`, which is passed in two words.
struct Dim3([u32; 3]);

impl Argument for Dim3 {
    fn take(words: &mut Words) -> Result<Self> {
        let (x_and_y, z) = <(u64, u32)>::take(words)?;
        Ok(Self([x_and_y as u32, (x_and_y >> 32) as u32, z]))
    }
}

/// A `cudaLaunchConfig_t` or a `CUlaunchConfig`.
#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Configuration {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    _unused: u32,
    stream: Handle,
    attributes: Address,
    attribute_count: u32,
    _padding: u32,
}

#[derive(FromBytes, IntoBytes)]
#[repr(C)]
struct Attribute {
    id: u32,
    _padding: u32,
    value: [u32; 16],
}

/// A launch as the program asks for it.
pub(super) struct Request {
    pub function: Handle,
    /// It has no arguments yet.
    pub launch: Launch,
    pub is_cooperative: bool,
    /// A list with a pointer to each argument.
    pub pointers: Address,
    /// Instead, this may be a list that names one buffer with them all.
    pub extra: Address,
}

fn from_runtime(
    gpu: &mut Gpu,
    host: &mut Host,
    function: Handle,
    (Dim3(grid), Dim3(block)): (Dim3, Dim3),
    pointers: Address,
    shared_bytes: usize,
    stream: StreamId,
) -> Result {
    let launch = Launch::new(grid, block).shared_bytes(shared_bytes);
    let is_cooperative = host.origin.name.contains("Cooperative");
    submit(gpu, host, Request { function, launch, is_cooperative, pointers, extra: 0 }, stream)
}

fn from_driver(
    gpu: &mut Gpu,
    host: &mut Host,
    function: Handle,
    (grid, block, shared_bytes): ([u32; 3], [u32; 3], u32),
    stream: StreamId,
    pointers: Address,
    extra: Address,
) -> Result {
    let launch = Launch::new(grid, block).shared_bytes(shared_bytes as usize);
    let is_cooperative = host.origin.name.contains("Cooperative");
    let extra = if is_cooperative { 0 } else { extra };
    submit(gpu, host, Request { function, launch, is_cooperative, pointers, extra }, stream)
}

fn from_configuration(
    gpu: &mut Gpu,
    host: &mut Host,
    configuration: In<Configuration>,
    function: Handle,
    pointers: Address,
    extra: Address,
) -> Result {
    let it = configuration.get(host)?;
    let attributes: Vec<Attribute> =
        host.program.read_list(it.attributes, it.attribute_count as usize)?;
    if attributes.iter().any(|it| it.id == CLUSTER_DIMENSION && it.value[..3] != [1, 1, 1]) {
        return Err(host.unsupported("a launch of clusters"));
    }
    let request = Request {
        function,
        launch: Launch::new(it.grid, it.block).shared_bytes(it.shared_bytes as usize),
        is_cooperative: attributes.iter().any(|it| it.id == COOPERATIVE && it.value[0] != 0),
        pointers,
        extra: if host.call.api == Api::Driver { extra } else { 0 },
    };
    submit(gpu, host, request, stream_of(host, it.stream))
}

fn submit(gpu: &mut Gpu, host: &mut Host, request: Request, stream: StreamId) -> Result {
    let launch = prepare(gpu, host, request)?;
    let purpose = purpose_of(gpu, &launch);
    match gpu.queue.submit(host, stream, Work::Launch(launch)) {
        Err(Failure::Returns(code)) => {
            let why = match code {
                Code::INVALID_HANDLE => "its stream was never made, or was destroyed",
                _ => "a capture is in the way",
            };
            Err(refuse(gpu, host, purpose, code, why))
        }
        other => other.map(|()| gpu.refusals.was_accepted(host, &purpose)),
    }
}

/// Reads a launch's arguments, and checks it. From here on, the call goes by the kernel's name.
pub(super) fn prepare(
    gpu: &mut Gpu,
    host: &mut Host,
    request: Request,
) -> Result<Rc<KernelLaunch>> {
    let code = functions::find(gpu, host, request.function)?.code();
    let arguments = read_arguments(host, &code.kernel, &request)?;
    host.origin = host.origin.renamed(&code.name);
    let Request { function, launch, is_cooperative, .. } = request;
    let launch = arguments.iter().fold(launch, |launch, argument| launch.argument(argument));
    let launch = Rc::new(KernelLaunch { function, launch: launch.cooperative(is_cooperative) });

    let capability = gpu.capability;
    let found = functions::find(gpu, host, function)?;
    match objection(host, found, &capability.sm, &launch.launch, is_cooperative) {
        Some((error, why)) => Err(refuse(gpu, host, purpose_of(gpu, &launch), error, &why)),
        None => Ok(launch),
    }
}

fn read_arguments(host: &mut Host, kernel: &Kernel, request: &Request) -> Result<Vec<Vec<u8>>> {
    let sizes = kernel.parameter_bytes();
    let addresses: Vec<Address> = if request.pointers == 0 && request.extra != 0 {
        let [key, first, _, second]: [u64; 4] = host.program.read(request.extra)?;
        let buffer = if key == BUFFER_POINTER { first } else { second };
        kernel.parameter_offsets().iter().map(|&offset| buffer + offset as u64).collect()
    } else {
        host.program.read_list(request.pointers, sizes.len())?
    };
    let read = |(address, &size)| host.program.read_bytes(address, size);
    addresses.into_iter().zip(sizes).map(read).collect()
}

fn purpose_of(gpu: &Gpu, launch: &KernelLaunch) -> Purpose {
    let words = launch.launch.arguments().iter().flat_map(|bytes| crate::host::words(bytes));
    let pointers = words.filter(|&word| gpu.queue.engine.memory.near(word).is_some());
    Purpose { function: launch.function, pointers: pointers.collect() }
}

fn refuse(gpu: &mut Gpu, host: &mut Host, purpose: Purpose, code: Code, why: &str) -> Failure {
    let (name, error) = (&host.origin.name, host.describe_error(code));
    let message = format!("`{name}` is not launched: {why}. The error is {error}");
    gpu.refusals.add(host, purpose, message);
    code.into()
}

/// The error with which CUDA refuses a launch, and why.
fn objection(
    host: &Host,
    function: &mut Function,
    sm: &card::Sm,
    launch: &Launch,
    is_cooperative: bool,
) -> Option<(Code, String)> {
    if let Some(why) = objection_to_sizes(launch) {
        let is_cuda_12 = host.call.api == Api::Runtime && host.runtime_version < Some(CUDA_13);
        return Some((
            if is_cuda_12 { Code::INVALID_CONFIGURATION } else { Code::INVALID_VALUE },
            why,
        ));
    }
    let (code, threads, shared) =
        (function.code(), launch.threads(), launch.dynamic_shared_bytes());
    if let Some(bound) = code.kernel.max_threads().filter(|&bound| threads as u64 > bound) {
        let why =
            format!("a block has {threads} threads, and its `__launch_bounds__` allow {bound}");
        return Some((Code::INVALID_VALUE, why));
    }
    if let Some(required) = code.kernel.required_block().filter(|&it| it != launch.block()) {
        let why =
            format!("the block is {:?}, and its `.reqntid` asks for {required:?}", launch.block());
        return Some((Code::INVALID_VALUE, why));
    }
    if shared > function.most_dynamic_shared() {
        let why = format!(
            "it asks for {shared} bytes of dynamic shared memory, and can have {} unless \
             `cudaFuncSetAttribute` allows more",
            function.most_dynamic_shared()
        );
        return Some((Code::INVALID_VALUE, why));
    }
    if threads > ALWAYS_FITS && threads > function.most_threads(host, sm) as usize {
        let (registers, most) =
            (function.resources(host).registers, function.most_threads(host, sm));
        let why = format!(
            "a block has {threads} threads, and with {registers} registers each only {most} fit"
        );
        return Some((Code::LAUNCH_OUT_OF_RESOURCES, why));
    }
    if is_cooperative {
        let each = function.resident_blocks(host, sm, threads as u32, shared);
        let (blocks, most) = (launch.blocks(), each * Card::h100().hardware.multiprocessors);
        let why = format!("its {blocks} blocks must all run at once, and only {most} fit");
        return (blocks > most.into()).then_some((Code::COOPERATIVE_LAUNCH_TOO_LARGE, why));
    }
    None
}

/// Why no GPU takes this grid or this block.
fn objection_to_sizes(launch: &Launch) -> Option<String> {
    for (what, size, most) in [("block", launch.block(), BLOCK), ("grid", launch.grid(), GRID)] {
        if let Some(axis) = (0..3).find(|&axis| !(1..=most[axis]).contains(&size[axis])) {
            let (name, size, most) = (["x", "y", "z"][axis], size[axis], most[axis]);
            return Some(format!("the {what}'s {name} is {size}, and must be from 1 to {most}"));
        }
    }
    let threads = launch.threads();
    (threads > BLOCK_THREADS as usize)
        .then(|| format!("a block has {threads} threads, and can have at most {BLOCK_THREADS}"))
}
