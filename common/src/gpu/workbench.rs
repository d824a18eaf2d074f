//! An input and an output matrix on the GPU, each between guard zones.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use cudarc::driver::{CudaView, CudaViewMut};

use super::matrix::Matrix;
use super::planes::{OVERHEAD, Planes};
use super::{Ceiling, Copier, Gpu, Timing, explain};
use crate::validate::{Fill, Inspection, Mismatch, Operation};
use crate::{ELEMENT_BYTES, Plan, Shape, Variant};

/// Cells that cross to or from the host at a time, so that the host needs little memory.
const PIECE: usize = 1 << 24;
/// Left free for the driver and cuBLAS.
const HEADROOM_BYTES: usize = 128 << 20;

/// Queues one launch on an output and an input.
type Enqueue<'a> = Box<dyn FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()> + 'a>;

/// Where kernels are validated, and then timed.
pub struct Workbench<'a> {
    gpu: &'a Gpu,
    shape: Shape,
    input: Matrix,
    output: Matrix,
    /// How they are laid out now.
    planes: Planes,
    staging: Vec<u32>,
}

/// Work that has passed validation. This is the only way from a workbench to a time.
pub struct Validated<'a, 'gpu, F> {
    workbench: &'a mut Workbench<'gpu>,
    enqueue: F,
}

impl<'gpu> Workbench<'gpu> {
    /// The most cells that a matrix can have in the memory that is free now.
    pub fn capacity(gpu: &Gpu) -> Result<usize> {
        gpu.stream.synchronize().map_err(explain)?;
        let (free, _) = gpu.stream.context().mem_get_info().map_err(explain)?;
        Ok((free.saturating_sub(HEADROOM_BYTES) / 2 / ELEMENT_BYTES).saturating_sub(OVERHEAD))
    }

    /// Allocates both matrices.
    pub fn new(gpu: &'gpu Gpu, shape: Shape) -> Result<Self> {
        let allocate = || {
            Matrix::allocate(gpu, shape.cells())
                .with_context(|| format!("cannot allocate {shape} floats"))
        };
        Ok(Self {
            gpu,
            shape,
            input: allocate()?,
            output: allocate()?,
            planes: Planes::new(shape.cells(), ELEMENT_BYTES)?,
            staging: vec![0; PIECE.min(shape.cells())],
        })
    }

    /// The input's shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Runs `enqueue(out, in)` on both fills and checks everything that it could have changed.
    pub fn validate<F>(
        &mut self,
        operation: Operation,
        enqueue: F,
    ) -> Result<Result<Validated<'_, 'gpu, F>, Mismatch>>
    where
        F: FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()>,
    {
        self.validate_elements(ELEMENT_BYTES, operation, enqueue)
    }

    fn validate_elements<F>(
        &mut self,
        element_bytes: usize,
        operation: Operation,
        mut enqueue: F,
    ) -> Result<Result<Validated<'_, 'gpu, F>, Mismatch>>
    where
        F: FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()>,
    {
        for fill in Fill::BOTH {
            self.lay_out(fill, element_bytes)?;
            self.planes.all().try_for_each(|plane| self.launch(plane, &mut enqueue))?;
            if let Some(mismatch) = self.inspect(Inspection::new(operation, self.shape, fill))? {
                return Ok(Err(mismatch));
            }
        }
        Ok(Ok(Validated { workbench: self, enqueue }))
    }

    /// Validates a kernel of the series.
    pub fn validate_kernel(
        &mut self,
        variant: &Variant,
    ) -> Result<Result<Validated<'_, 'gpu, Enqueue<'gpu>>, Mismatch>> {
        let operation = variant.workload().moves().context("it moves no matrix")?;
        self.validate_plan(variant.plan(self.shape)?, operation)
    }

    /// Validates a launch over this workbench's matrices.
    pub fn validate_plan(
        &mut self,
        plan: Plan,
        operation: Operation,
    ) -> Result<Result<Validated<'_, 'gpu, Enqueue<'gpu>>, Mismatch>> {
        let element_bytes = plan.launch.element_bytes.unwrap_or(ELEMENT_BYTES);
        let launcher = self.gpu.prepare(plan)?;
        let enqueue: Enqueue = Box::new(move |out, input| launcher.enqueue(out, input));
        self.validate_elements(element_bytes, operation, enqueue)
    }

    /// Validates a kernel of the series and, if it passes, times it.
    pub fn measure(&mut self, variant: &Variant) -> Result<Result<Timing, Mismatch>> {
        match self.validate_kernel(variant)? {
            Ok(mut validated) => validated.time().map(Ok),
            Err(mismatch) => Ok(Err(mismatch)),
        }
    }

    /// Runs `enqueue(out, in)` once on the scrambled fill, for a profiler to watch.
    pub fn launch_once(
        &mut self,
        mut enqueue: impl FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()>,
    ) -> Result<()> {
        self.lay_out(Fill::Scrambled, ELEMENT_BYTES)?;
        self.launch(0, &mut enqueue)?;
        self.gpu.stream.synchronize().map_err(explain)
    }

    /// The ceilings that these variants are measured against: one for each size of element.
    pub fn ceilings<'a>(
        &mut self,
        variants: impl IntoIterator<Item = &'a Variant>,
    ) -> Result<Vec<Ceiling>> {
        let whole = self.shape;
        let shapes: BTreeSet<_> = variants.into_iter().map(|it| it.ceiling_shape(whole)).collect();
        // Narrow elements take only the first part of the buffers.
        let ceilings = shapes.into_iter().rev().map(|shape| {
            self.shape = shape;
            self.ceiling()
        });
        let ceilings = ceilings.collect();
        self.shape = whole;
        ceilings
    }

    /// Validates and times both copies.
    pub fn ceiling(&mut self) -> Result<Ceiling> {
        let (gpu, shape) = (self.gpu, self.shape);
        let mut time = |copier: Copier| {
            let validated =
                self.validate(Operation::Copy, |out, input| copier.enqueue(gpu, out, input))?;
            validated
                .context("a plain copy came out wrong, so the card or its driver is faulty")?
                .time()
        };
        Ok(Ceiling {
            shape,
            fits_in_l2: shape.bytes() <= gpu.card.l2_bytes,
            memcpy: time(Copier::Memcpy)?,
            copy16: time(Copier::Kernel)?,
        })
    }

    fn launch(
        &mut self,
        plane: usize,
        enqueue: &mut impl FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()>,
    ) -> Result<()> {
        let words = self.planes.whole(plane);
        enqueue(&mut self.output.buffer.slice_mut(words.clone()), &self.input.buffer.slice(words))
    }

    /// Each piece's first cell and length.
    fn pieces(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let cells = self.shape.cells();
        (0..cells).step_by(PIECE).map(move |start| (start, PIECE.min(cells - start)))
    }

    fn lay_out(&mut self, fill: Fill, element_bytes: usize) -> Result<()> {
        self.planes = Planes::new(self.shape.cells(), element_bytes)?;
        self.input.poison(self.planes)?;
        self.output.poison(self.planes)?;
        for (start, len) in self.pieces() {
            fill.write(start, &mut self.staging[..len]);
            self.input.write(self.planes, start, &self.staging[..len])?;
        }
        Ok(())
    }

    fn inspect(&mut self, mut inspection: Inspection) -> Result<Option<Mismatch>> {
        for (start, len) in self.pieces() {
            let values = &mut self.staging[..len];
            self.output.read(self.planes, start, values)?;
            inspection.output(start, values);
            self.input.read(self.planes, start, values)?;
            inspection.input(start, values);
        }
        for words in self.planes.guards() {
            inspection.guard(self.input.guard(words.clone())?);
            inspection.guard(self.output.guard(words)?);
        }
        Ok(inspection.finish())
    }
}

impl<F: FnMut(&mut CudaViewMut<u32>, &CudaView<u32>) -> Result<()>> Validated<'_, '_, F> {
    /// Times it on the scrambled fill, by [`METHOD`](super::METHOD).
    pub fn time(&mut self) -> Result<Timing> {
        let Self { workbench, enqueue } = self;
        workbench.gpu.time(2 * workbench.planes.bytes(), || workbench.launch(0, enqueue))
    }

    /// The GPU's time for so many launches, for a harness that does its own statistics.
    pub fn time_launches(&mut self, launches: u64) -> Result<Duration> {
        let Self { workbench, enqueue } = self;
        workbench.gpu.time_launches(launches, || workbench.launch(0, enqueue))
    }
}
