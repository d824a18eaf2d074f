//! From a checked problem to a launch, with no GPU.
//!
//! `offers` asks each family for a launch, and takes the one with the least `cost`. For matrices,
//! `choose` has the rules, `tiling` cuts them up and `order` lines the tiles up. A tensor is made
//! into matrices by `fold`, cut up by `boxes`, or moved cell by cell by `direct`.

pub mod boxes;
pub mod choose;
pub mod cost;
pub mod direct;
mod divisor;
mod fold;
mod job;
mod kernel;
mod matrices;
pub mod offers;
mod order;
mod recent;
mod tiling;

pub use job::FoldedJob;
pub use kernel::{Family, Kernel, Work};
pub use order::Order;
pub use recent::RecentPlans;

use crate::Error;
use crate::card::Card;
use crate::problem::Problem;

/// The widest access that a thread can make.
const VECTOR_BYTES: usize = 16;
/// The least that moves between L2 and DRAM.
const SECTOR_BYTES: usize = 32;
/// A line of the caches.
const LINE_BYTES: usize = 128;
/// DRAM is quickest with whole pairs of lines.
const PAIR_BYTES: usize = 2 * LINE_BYTES;
/// With fewer threads than this, an SM cannot hide the latency of its own instructions.
const LEAST_RESIDENT_THREADS: usize = 768;

/// All that a launch needs.
#[derive(Debug, Clone)]
pub struct Plan {
    pub kernel: Kernel,
    pub grid: [u32; 3],
    pub threads: usize,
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
    Direct(direct::DirectJob),
}

impl AnyJob {
    pub fn bytes(&self) -> &[u8] {
        fn bytes_of<T>(job: &T) -> &[u8] {
            // SAFETY: each job is `repr(C)` integers, with its padding written out as fields.
            unsafe { std::slice::from_raw_parts((&raw const *job).cast(), size_of::<T>()) }
        }
        match self {
            Self::Matrices(job) => bytes_of(job),
            Self::Folded(job) => bytes_of(job),
            Self::Boxes(job) => bytes_of(job),
            Self::Direct(job) => bytes_of(job),
        }
    }
}

impl Plan {
    /// The fastest launch for a transpose within one buffer.
    pub fn in_place(problem: &Problem, card: &Card) -> Result<Self, Error> {
        let kernel = choose::in_place(problem, card);
        Self::tiled(problem, kernel, Order::new(problem, kernel, card))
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
        let in_flight = bytes.div_ceil(blocks);
        let resident = ((card.bytes_in_flight() + in_flight / 2) / in_flight).max(1);
        // The shifted kernel has little to do while its copies are on their way.
        let has_enough_warps = self.kernel.family == Family::Shifted
            || resident * self.threads >= LEAST_RESIDENT_THREADS;
        Self { most_resident: has_enough_warps.then_some(resident), ..self }
    }
}
