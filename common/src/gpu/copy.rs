//! The ceiling: the fastest that this card moves the same bytes and does nothing else.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaView, CudaViewMut, DevicePtr, LaunchConfig, PushKernelArg};
use serde::{Deserialize, Serialize};

use super::{Cells, Gpu, Timing, explain};
use crate::{Shape, Variant};

const THREADS: usize = 256;
const BYTES_PER_THREAD: usize = 16;

/// A way to copy on the device.
#[derive(Debug, Clone, Copy)]
pub enum Copier {
    /// The driver's device-to-device memcpy.
    Memcpy,
    /// A kernel that moves 16 bytes a thread. Both buffers must be aligned to that.
    Kernel,
}

/// Both copies' speeds for one shape.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    /// The matrix.
    #[serde(flatten)]
    pub shape: Shape,
    /// Whether one matrix fits in the L2 cache, so that speeds are partly the cache's.
    pub fits_in_l2: bool,
    /// The device memcpy.
    pub memcpy: Timing,
    /// The 16-byte copy kernel.
    pub copy16: Timing,
}

impl Ceiling {
    /// The faster of the two.
    pub fn faster(&self) -> Timing {
        faster(self.memcpy, self.copy16)
    }

    /// The best of two readings: now and then one comes out low.
    fn best(self, other: Self) -> Self {
        Self {
            memcpy: faster(self.memcpy, other.memcpy),
            copy16: faster(self.copy16, other.copy16),
            ..self
        }
    }
}

fn faster(a: Timing, b: Timing) -> Timing {
    if a.gbs > b.gbs { a } else { b }
}

impl Gpu {
    /// Validates and times both copies of a matrix of floats.
    pub fn ceiling(&self, shape: Shape) -> Result<Ceiling> {
        let floats = shape.cells() as usize;
        let allocate = || self.stream.alloc_zeros::<u32>(floats).map_err(explain);
        let (mut input, mut out, cells) = (allocate()?, allocate()?, Cells::load(self)?);
        let mut time = |copier: Copier| {
            let (mut input, mut out) = (input.as_view_mut(), out.as_view_mut());
            let copy =
                |input: &CudaView<_>, out: &mut CudaViewMut<_>| copier.enqueue(self, out, input);
            cells
                .validate_permutation(&[floats], &[0], &mut input, &mut out, copy)
                .context("a plain copy came out wrong, so the card or its driver is faulty")?;
            self.time(2 * shape.bytes() as usize, || copy(&input.as_view(), &mut out))
        };
        Ok(Ceiling {
            shape,
            fits_in_l2: shape.bytes() <= self.card.l2_bytes as u64,
            memcpy: time(Copier::Memcpy)?,
            copy16: time(Copier::Kernel)?,
        })
    }

    /// Reads each ceiling that these variants are set against at `shape`, and adds it to
    /// `ceilings`. Where one was read before, the better reading stays.
    pub fn read_ceilings<'a>(
        &self,
        variants: impl IntoIterator<Item = &'a Variant>,
        shape: Shape,
        ceilings: &mut Vec<Ceiling>,
    ) -> Result<()> {
        // A variant that cannot be planned says why when its own turn comes.
        let copied = |variant: &Variant| variant.yardstick(shape).ok()??.copied();
        let shapes: BTreeSet<_> = variants.into_iter().filter_map(copied).collect();
        for shape in shapes.into_iter().rev() {
            let reading = self.ceiling(shape)?;
            match ceilings.iter_mut().find(|ceiling| ceiling.shape == shape) {
                Some(ceiling) => *ceiling = ceiling.best(reading),
                None => ceilings.push(reading),
            }
        }
        Ok(())
    }
}

impl Copier {
    /// Queues a copy of all of `input`.
    pub fn enqueue<T>(
        self,
        gpu: &Gpu,
        out: &mut CudaViewMut<T>,
        input: &CudaView<T>,
    ) -> Result<()> {
        ensure!(out.len() >= input.len(), "the copy's destination is shorter than its source");
        if let Self::Memcpy = self {
            return gpu.stream.memcpy_dtod(input, out).map_err(explain);
        }
        let addresses = [out.device_ptr(&gpu.stream).0, input.device_ptr(&gpu.stream).0];
        ensure!(
            addresses.iter().all(|address| address.is_multiple_of(BYTES_PER_THREAD as u64)),
            "the copy kernel needs buffers that start on a multiple of {BYTES_PER_THREAD} bytes; \
             use `Copier::Memcpy`"
        );
        let bytes = input.len() * size_of::<T>();
        let blocks = bytes.div_ceil(THREADS * BYTES_PER_THREAD).max(1).try_into()?;
        let config = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (THREADS as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: `copy16` takes these three, and stays within `bytes` of both buffers.
        unsafe {
            gpu.stream.launch_builder(&gpu.copy16).arg(out).arg(input).arg(&bytes).launch(config)
        }
        .map_err(explain)?;
        Ok(())
    }
}
