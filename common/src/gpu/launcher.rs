//! Launches a kernel of the series on two matrices.

use anyhow::{Context, Result, bail, ensure};
use checker::Plan;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::{
    CudaFunction, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, LaunchConfig,
    PushKernelArg,
};

use super::{Gpu, arguments, explain};
use crate::ELEMENT_BYTES;

/// A kernel with its grid and sizes, ready to launch.
pub struct Launcher<'a> {
    gpu: &'a Gpu,
    function: CudaFunction,
    plan: Plan,
}

impl Gpu {
    /// Loads a kernel with one of the series' two signatures, for matrices of one shape.
    pub fn prepare(&self, plan: Plan) -> Result<Launcher<'_>> {
        ensure!(plan.buffers.len() == 2, "a kernel of the series takes two matrices");
        Ok(Launcher { gpu: self, function: load(self, &plan)?, plan })
    }
}

impl Launcher<'_> {
    /// The loaded kernel, for asking the driver about it.
    pub fn function(&self) -> &CudaFunction {
        &self.function
    }

    /// Queues one launch. It refuses a buffer that is shorter than the matrix, or that belongs to
    /// another GPU context. Elements of 1 or 2 bytes lie packed in its words.
    ///
    /// Nothing here can check the kernel itself. One that strays outside its matrices can change
    /// any other buffer on the card, or crash the context so that every later call fails; one that
    /// never ends hangs it. [`Variant::check`](crate::Variant::check) finds both on the simulator, so run that first.
    pub fn enqueue(&self, out: &mut CudaViewMut<u32>, input: &CudaView<u32>) -> Result<()> {
        let (shape, own_stream) = (self.plan.shape, &self.gpu.stream);
        let words = self.plan.buffers[0].bytes().div_ceil(ELEMENT_BYTES);
        for (name, len, stream) in
            [("output", out.len(), out.stream()), ("input", input.len(), input.stream())]
        {
            ensure!(
                len >= words,
                "the {name} has {len} elements, but this launch was prepared for {shape}, which needs {words}"
            );
            ensure!(
                stream.context() == own_stream.context(),
                "the {name} belongs to another GPU context; allocate it on `Gpu::stream()`"
            );
        }
        let (out, _written) = out.device_ptr_mut(own_stream);
        let (input, _read) = input.device_ptr(own_stream);
        launch(self.gpu, &self.function, &self.plan, &[out, input])
    }
}

/// Queues a plan on the buffers at these addresses, which are in the order of the parameters.
pub(super) fn launch(
    gpu: &Gpu,
    function: &CudaFunction,
    plan: &Plan,
    buffers: &[u64],
) -> Result<()> {
    let parameters = arguments::of(plan, buffers)?;
    let mut launch = gpu.stream.launch_builder(function);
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

pub(super) fn load(gpu: &Gpu, plan: &Plan) -> Result<CudaFunction> {
    if let Some(why) = gpu.too_old_for(&plan.program) {
        bail!("`{}` cannot run here: {why}; use --device sim", plan.program.name());
    }
    let function = gpu.load(plan.program.ptx(), plan.program.symbol())?;
    let bytes = plan.shared_bytes;
    if bytes > 0 {
        // Past 48 KiB a kernel has to ask.
        let most = bytes.try_into().unwrap_or(i32::MAX);
        let asked = function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most);
        asked.map_err(explain).with_context(|| {
            format!("the {} cannot give a block {bytes} bytes of shared memory", gpu.card.name)
        })?;
    }
    Ok(function)
}
