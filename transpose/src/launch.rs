//! Loads the kernels, and launches a plan.

use std::collections::HashMap;
use std::ffi::c_void;
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use cudarc::driver::result::{function, occupancy};
use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::sys::{self, CUstream};
use cudarc::driver::{CudaContext, DriverError};

use crate::card::Card;
use crate::module::Module;
use crate::overlap::Config;
use crate::plan::{Family, Kernel, Plan, Work};
use crate::{Error, ptx};

/// CUDA 12.3. An older driver cannot capture an overlapping launch in a graph.
const DRIVER_THAT_OVERLAPS: i32 = 12_030;
/// With more threads, loading would only wait for its slowest kernel.
const MOST_LOADERS: usize = 32;
/// In a block.
const LEAST_THREADS: usize = 128;

pub struct Launcher {
    functions: HashMap<Kernel, Loaded>,
    card: Card,
    /// Whether the card may set up a launch while the kernel before it finishes, which NVIDIA calls
    /// programmatic dependent launch. Each kernel then calls `wait_for_earlier_kernels`.
    overlaps: bool,
}

struct Loaded {
    module: Module,
    static_shared_bytes: usize,
    /// How many of its threads an SM can run at once, with no dynamic shared memory.
    resident_threads: usize,
}

impl Loaded {
    fn new(context: &Arc<CudaContext>, kernel: Kernel, card: &Card) -> Result<Self, DriverError> {
        let symbol = kernel.symbol();
        let alone = ptx::keeping(kernel.family.ptx(), |entry| entry == symbol);
        let module =
            Module::load(context, &ptx::fitted(&alone, context.compute_capability()?), &symbol)?;
        // The host picks the size of a block for a box, so the question is about the smallest.
        let threads = if kernel.work == Work::AnyBox { LEAST_THREADS } else { kernel.threads };
        let handle = module.function;
        // SAFETY: the function is loaded, and its context is current.
        unsafe {
            let static_bytes =
                function::get_function_attribute(handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            // Past 48 KiB, a kernel has to ask for its shared memory.
            let most = card.shared_bytes_per_block as i32 - static_bytes;
            function::set_function_attribute(
                handle,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                most,
            )?;
            let blocks = occupancy::max_active_block_per_multiprocessor(handle, threads as i32, 0)?;
            let resident_threads = blocks as usize * threads;
            Ok(Self { module, static_shared_bytes: static_bytes as usize, resident_threads })
        }
    }

    /// CUDA has no setting for the number of blocks on an SM. So, as in episode 04, each block asks
    /// for so much shared memory that one more would not fit.
    fn dynamic_shared_bytes(&self, plan: &Plan, card: &Card) -> u32 {
        let resident = self.resident_threads / plan.threads;
        let Some(blocks) = plan.most_resident.filter(|&blocks| blocks < resident) else {
            return plan.shared_bytes;
        };
        let too_much = card.shared_bytes_per_sm / (blocks + 1) + 1;
        // The driver keeps the difference for itself, in each block.
        let reserved = card.shared_bytes_per_sm - card.shared_bytes_per_block;
        let bytes = too_much.saturating_sub(self.static_shared_bytes + reserved);
        plan.shared_bytes.max(bytes as u32)
    }
}

impl Launcher {
    pub fn load(context: &Arc<CudaContext>, card: Card) -> Result<Self, Error> {
        let capability = context.compute_capability()?;
        if capability < ptx::OLDEST_CARD {
            return Err(Error::CardTooOld { capability });
        }
        let functions = load_all(context, &card)?;
        let overlaps = capability >= ptx::HOPPER && driver_version()? >= DRIVER_THAT_OVERLAPS;
        Ok(Self { functions, card, overlaps })
    }

    /// # Safety
    /// The kernels' context must be current. The stream and the plan's buffers must belong to it,
    /// and the buffers must be as long as the plan was told.
    pub unsafe fn launch(&self, stream: CUstream, plan: &Plan) -> Result<(), DriverError> {
        let loaded = &self.functions[&plan.kernel];
        let shared_bytes = loaded.dynamic_shared_bytes(plan, &self.card);
        let config = Config::new(plan.grid, plan.threads as u32, shared_bytes, stream);
        let mut arguments: [*const c_void; 3] = [
            (&raw const plan.dst_address).cast(),
            (&raw const plan.src_address).cast(),
            plan.job.bytes().as_ptr().cast(),
        ];
        // SAFETY: every kernel takes these three arguments, which the driver only reads. It stays
        // within the extents that were checked against the buffers.
        unsafe { config.overlapping(self.overlaps).launch(loaded.module.function, &mut arguments) }
    }
}

/// The first time on a machine, each kernel takes the driver up to 0.2 s to compile, so all the
/// cores share the work. To load a kernel only when it is first used would be quicker still, but
/// that call would then wait for every kernel that the card is running.
fn load_all(
    context: &Arc<CudaContext>,
    card: &Card,
) -> Result<HashMap<Kernel, Loaded>, DriverError> {
    // They are taken from the end, where the slowest to compile are.
    let waiting = Mutex::new(Vec::from_iter(Family::all().flat_map(Family::kernels)));
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let load = |kernel| Ok((kernel, Loaded::new(context, kernel, card)?));
    let work = || Vec::from_iter(std::iter::from_fn(next).map(load));
    let cores = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_LOADERS);
    thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers = Vec::from_iter((1..cores).filter_map(spawn));
        let own = work();
        let theirs = helpers.into_iter().flat_map(|it| it.join().expect("loading does not panic"));
        own.into_iter().chain(theirs).collect()
    })
}

fn driver_version() -> Result<i32, DriverError> {
    let mut version = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(version)
}
