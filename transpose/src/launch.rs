//! Loads the kernels, and launches a plan.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::sys::{self, CUstream};
use cudarc::driver::{CudaContext, CudaFunction, DriverError};

use crate::card::Card;
use crate::overlap::Config;
use crate::plan::{Family, Kernel, Plan};
use crate::{Error, ptx};

/// CUDA 12.3. An older driver cannot capture an overlapping launch in a graph.
const DRIVER_THAT_OVERLAPS: i32 = 12_030;

#[derive(Clone)]
pub struct Launcher {
    functions: HashMap<Kernel, Loaded>,
    card: Card,
    /// Whether the card may set up a launch while the kernel before it finishes, which NVIDIA calls
    /// programmatic dependent launch. Each kernel then starts with `wait_for_earlier_kernels`.
    overlaps: bool,
}

#[derive(Clone)]
struct Loaded {
    function: CudaFunction,
    static_shared_bytes: usize,
    /// How many of its blocks an SM can run at once, with no dynamic shared memory.
    resident: usize,
}

impl Loaded {
    fn new(function: CudaFunction, kernel: Kernel, card: &Card) -> Result<Self, DriverError> {
        let static_shared_bytes = function.shared_size_bytes()? as usize;
        // Past 48 KiB, a kernel has to ask for its shared memory.
        let most = (card.shared_bytes_per_block - static_shared_bytes) as i32;
        function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most)?;
        let resident = function.occupancy_max_active_blocks_per_multiprocessor(
            kernel.threads as u32,
            0,
            None,
        )?;
        Ok(Self { function, static_shared_bytes, resident: resident as usize })
    }

    /// CUDA has no setting for the number of blocks on an SM. So, as in episode 04, each block asks
    /// for so much shared memory that one more would not fit.
    fn dynamic_shared_bytes(&self, plan: &Plan, card: &Card) -> u32 {
        let Some(blocks) = plan.most_resident.filter(|&blocks| blocks < self.resident) else {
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
        let mut functions = HashMap::new();
        for (text, families) in Family::MODULES {
            let module = context.load_module(ptx::fitted(text, capability).into())?;
            for kernel in families.iter().flat_map(|family| family.kernels()) {
                let function = module.load_function(&kernel.symbol())?;
                functions.insert(kernel, Loaded::new(function, kernel, &card)?);
            }
        }
        let overlaps = capability >= ptx::HOPPER && driver_version()? >= DRIVER_THAT_OVERLAPS;
        Ok(Self { functions, card, overlaps })
    }

    /// # Safety
    /// The kernels' context must be current. The stream and the plan's buffers must belong to it,
    /// and the buffers must be as long as the plan was told.
    pub unsafe fn launch(&self, stream: CUstream, plan: &Plan) -> Result<(), DriverError> {
        let loaded = &self.functions[&plan.kernel];
        let shared_bytes = loaded.dynamic_shared_bytes(plan, &self.card);
        let config = Config::new(plan.grid, plan.kernel.threads as u32, shared_bytes, stream);
        let mut arguments: [*const c_void; 3] = [
            (&raw const plan.dst_address).cast(),
            (&raw const plan.src_address).cast(),
            plan.job.bytes().as_ptr().cast(),
        ];
        // SAFETY: every kernel takes these three arguments, which the driver only reads. It stays
        // within the extents that were checked against the buffers.
        unsafe {
            config.overlapping(self.overlaps).launch(loaded.function.cu_function(), &mut arguments)
        }
    }
}

fn driver_version() -> Result<i32, DriverError> {
    let mut version = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(version)
}
