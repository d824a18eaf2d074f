//! From a checked problem to a launch, with no GPU.
//!
//! `choose` picks the kernel. For matrices, `tiling` cuts them up and `order` lines the tiles up.
//! A tensor is made into matrices by `pixels` or `fold`, or else cut up by `boxes`.

pub mod boxes;
mod choose;
mod divisor;
pub mod fold;
mod job;
mod kernel;
mod matrices;
mod order;
mod pixels;
mod recent;
mod tiling;

pub use job::FoldedJob;
#[cfg(test)]
pub use kernel::Work;
pub use kernel::{Family, Kernel};
pub use order::Order;
pub use recent::RecentPlans;

use crate::Error;
use crate::card::Card;
use crate::problem::Problem;
use crate::tensor::Tensor;
use fold::Folded;

/// The widest access that a thread can make.
const VECTOR_BYTES: usize = 16;
/// The least that moves between L2 and DRAM.
const SECTOR_BYTES: usize = 32;
/// A line of the caches.
const LINE_BYTES: usize = 128;
/// With fewer threads than this, an SM cannot hide the latency of its own instructions.
const LEAST_RESIDENT_THREADS: usize = 768;

/// All that a launch needs.
#[derive(Debug, Clone)]
pub struct Plan {
    pub kernel: Kernel,
    pub grid: [u32; 3],
    pub shared_bytes: u32,
    /// The most blocks that an SM should run at once.
    pub most_resident: Option<usize>,
    pub dst_address: u64,
    pub src_address: u64,
    pub job: AnyJob,
}

/// A kernel's third argument.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "a call must not allocate")]
pub enum AnyJob {
    Matrices(job::Job),
    Folded(FoldedJob),
    Boxes(boxes::BoxJob),
}

impl AnyJob {
    fn tiles_per_block(&self) -> usize {
        if let Self::Boxes(job) = self { job.boxes_per_block as usize } else { 1 }
    }

    pub fn bytes(&self) -> &[u8] {
        fn bytes_of<T>(job: &T) -> &[u8] {
            // SAFETY: each job is `repr(C)` integers, with its padding written out as fields.
            unsafe { std::slice::from_raw_parts((&raw const *job).cast(), size_of::<T>()) }
        }
        match self {
            Self::Matrices(job) => bytes_of(job),
            Self::Folded(job) => bytes_of(job),
            Self::Boxes(job) => bytes_of(job),
        }
    }
}

impl Plan {
    /// The fastest launch for a transpose.
    pub fn of_matrices(problem: &Problem, card: &Card) -> Result<Self, Error> {
        let kernel = choose::choose(problem, card);
        if kernel.family == Family::Packed {
            return Self::packed(&Tensor::of_matrices(problem), card);
        }
        let order = Order::new(problem, kernel, card);
        let plan = Self::tiled(problem, kernel, order)?;
        // Pacing was measured to help walks down the source, between two buffers.
        let walks_down = matches!(order, Order::Down { .. }) && !problem.is_in_place();
        Ok(if walks_down { plan.paced(problem.bytes(), card) } else { plan })
    }

    /// The fastest launch for a permutation.
    pub fn of_tensor(tensor: &Tensor, card: &Card) -> Result<Self, Error> {
        let is_strided =
            |problem: &Problem| choose::choose(problem, card).family == Family::Strided;
        if let Some(problem) = tensor.as_matrices().filter(|problem| !is_strided(problem)) {
            return Self::of_matrices(&problem, card);
        }
        if let Some((images, kernel)) = pixels::choose(tensor, card) {
            return Self::tiled(&images, kernel, Order::new(&images, kernel, card));
        }
        let Some((folded, kernel)) = Folded::choose(tensor) else {
            return Self::packed(tensor, card);
        };
        let plan = Self::folded(&folded, kernel, Order::new(&folded.matrices, kernel, card))?;
        // A folded ragged block works long before its first load, so it needs all its neighbours.
        Ok(if kernel.family == Family::FoldedAligned {
            plan.paced(tensor.bytes(), card)
        } else {
            plan
        })
    }

    /// Limits the blocks on an SM to as many as keep DRAM busy. More bytes in flight than that only
    /// wait in line, and DRAM gets a little slower. `bytes` is what all blocks load together.
    fn paced(self, bytes: usize, card: &Card) -> Self {
        // With fast DRAM, all but the aligned kernel need every warp to get through their work.
        let is_busy = card.has_fast_dram() && self.kernel.family != Family::Aligned;
        if is_busy || card.stays_in_l2(bytes) {
            return self;
        }
        let blocks: usize = self.grid.iter().map(|&side| side as usize).product();
        let tile_bytes = bytes.div_ceil(blocks * self.job.tiles_per_block());
        let resident = (card.bytes_in_flight() + tile_bytes / 2) / tile_bytes;
        // The shifted kernel has little to do while its copies are on their way.
        let has_enough_warps = self.kernel.family == Family::Shifted
            || resident * self.kernel.threads >= LEAST_RESIDENT_THREADS;
        Self { most_resident: has_enough_warps.then_some(resident), ..self }
    }
}
