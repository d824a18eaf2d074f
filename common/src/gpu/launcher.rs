//! Launches a plan's kernel on the GPU.

use anyhow::{Context, Result, bail};
use checker::Plan;
use cudarc::driver::result::memset_d8_async;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{CudaFunction, CudaViewMut, DevicePtr, LaunchConfig, PushKernelArg};

use super::{Gpu, arguments, explain};

/// A plan whose kernel the driver has loaded.
pub struct Launcher<'a> {
    gpu: &'a Gpu,
    function: CudaFunction,
    plan: Plan,
    /// The launches that come before it.
    earlier: Vec<Self>,
}

impl Gpu {
    /// Loads a plan's kernel.
    pub fn prepare(&self, plan: &Plan) -> Result<Launcher<'_>> {
        if let Some(why) = self.too_old_for(&plan.program) {
            bail!("`{}` cannot run here: {why}; use --device sim", plan.program.name());
        }
        let function = self.load(plan.program.ptx(), plan.program.symbol())?;
        if let bytes @ 1.. = plan.shared_bytes {
            // Past 48 KiB a kernel has to ask.
            let most = bytes.try_into().unwrap_or(i32::MAX);
            function
                .set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most)
                .map_err(explain)
                .with_context(|| {
                    let card = &self.card.name;
                    format!("the {card} cannot give a block {bytes} bytes of shared memory")
                })?;
        }
        let earlier = plan.earlier.iter().map(|plan| self.prepare(plan)).collect::<Result<_>>()?;
        Ok(Launcher { gpu: self, function, plan: plan.clone(), earlier })
    }
}

impl Launcher<'_> {
    /// The loaded kernel, for asking the driver about it.
    pub fn function(&self) -> &CudaFunction {
        &self.function
    }

    /// Queues the plan's launches on its buffers. A buffer that must start as zeros is cleared
    /// first, each time, and that is part of the time that the work takes.
    pub(super) fn enqueue(&self, buffers: &[CudaViewMut<u8>]) -> Result<()> {
        let stream = &self.gpu.stream;
        for (planned, buffer) in self.plan.buffers.iter().zip(buffers) {
            if planned.role.starts_as_zeros() {
                let (address, _) = buffer.device_ptr(stream);
                // SAFETY: these bytes are the buffer's own, and it outlives the stream's work.
                unsafe { memset_d8_async(address, 0, buffer.len(), stream.cu_stream()) }
                    .map_err(explain)?;
            }
        }
        self.earlier.iter().chain([self]).try_for_each(|launcher| launcher.launch(buffers))
    }

    fn launch(&self, buffers: &[CudaViewMut<u8>]) -> Result<()> {
        let (plan, stream) = (&self.plan, &self.gpu.stream);
        let addresses: Vec<_> = buffers.iter().map(|buffer| buffer.device_ptr(stream).0).collect();
        let parameters = arguments::of(plan, &addresses)?;
        let mut launch = stream.launch_builder(&self.function);
        for parameter in &parameters {
            launch.arg(parameter);
        }
        let config = LaunchConfig {
            grid_dim: plan.grid.into(),
            block_dim: plan.block.into(),
            shared_mem_bytes: plan.shared_bytes as u32,
        };
        // SAFETY: a plan has a value for each of its kernel's parameters. No Rust reference points
        // into the card's memory, so even a faulty kernel cannot break one.
        unsafe { launch.launch(config) }.map_err(explain)?;
        Ok(())
    }
}
