//! The launch of a kernel for boxes, the tiles of a tensor. `kernels/box.cuh` has an example.
//!
//! `search` tries many a `Recipe` for a box's `shape`, and keeps those of the least `effort`.
//! `walk` lines the boxes up, `stage` lays one out in shared memory, `slices` shares its stores
//! among the threads, and `spread` keeps their gathers out of each other's `banks`.

mod banks;
mod effort;
mod job;
mod recipe;
mod search;
mod shape;
mod slices;
mod spread;
mod stage;
mod walk;

pub use banks::wavefronts;
pub use job::{BoxJob, Fetching};
pub use recipe::Recipe;
pub use search::{Choices, for_each_offer};
pub use shape::BoxShape;
pub use walk::Turn;

use std::fmt;

use super::divisor::{Divisor, MOST};
use super::offers::Offer;
use super::{AnyJob, Family, Kernel, LEAST_RESIDENT_THREADS, PAIR_BYTES, Plan};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::tensor::Tensor;
use banks::Gathers;
use job::OuterAxis;
use slices::Slices;
use stage::{LEAST_ROW_BYTES, Spacing, Stage};
use walk::Walk;

/// Blocks keep others off an SM by taking shared memory. More than these would leave L1 too little.
const MOST_PACED_BLOCKS: usize = 6;

/// Boxes of one shape, and the blocks that move them.
#[derive(Debug, Clone)]
pub struct Boxes<'a> {
    pub shape: BoxShape<'a>,
    kernel: Kernel,
    threads: usize,
    walk: Walk,
    stage: Stage,
    slices: Slices,
}

impl<'a> Boxes<'a> {
    /// `None` if there are too many for a grid, or if one is too large for a block.
    pub fn new(shape: BoxShape<'a>, threads: usize, turn: Turn, card: &Card) -> Option<Self> {
        let rows = shape.rows(LEAST_ROW_BYTES[0]);
        let stage =
            Stage::new(&shape, rows, Spacing::TIGHT, card).filter(|_| shape.boxes() <= MOST)?;
        let (walk, slices) = (Walk::new(&shape, turn), Slices::new(&shape, &stage, threads, 1));
        Some(Self { kernel: kernel(shape.tensor), shape, threads, walk, stage, slices })
    }

    /// Its microseconds, before its banks have been looked at.
    pub fn first_guess(&self, card: &Card) -> f32 {
        self.effort(Gathers::usual(self.shape.tensor), Fetching::Lines, card).microseconds()
    }

    /// The same, with the better way to fetch.
    fn second_guess(&self, card: &Card) -> f32 {
        let guess = |way| self.effort(Gathers::usual(self.shape.tensor), way, card).microseconds();
        self.fetchings(card).map(guess).fold(f32::INFINITY, f32::min)
    }

    /// The launch with the fewest bank conflicts that can be found quickly, for each way to fetch.
    pub fn offers(mut self, card: &Card) -> impl Iterator<Item = Offer> {
        let (mut job, gathers) = spread::spread(&mut self, card);
        self.describe_corners(&mut job);
        let tensor = self.shape.tensor;
        job.cast = tensor.cast.map(Into::into).unwrap_or_default();
        job.prepares_first = card.stays_in_l2(tensor.bytes()).into();
        self.fetchings(card).map(move |fetching| {
            job.fetching = fetching as u32;
            let plan = Plan {
                kernel: self.kernel,
                grid: [self.shape.boxes() as u32, 1, 1],
                threads: self.threads,
                shared_bytes: self.stage.shared_bytes as u32,
                most_resident: self.most_resident(fetching, card),
                dst_address: tensor.dst_address,
                src_address: tensor.src_address,
                job: AnyJob::Boxes(job),
            };
            Offer::new(plan, self.effort(gathers, fetching, card))
        })
    }

    /// Bytes keep shared memory so busy that loads past L1 may help. For other elements DRAM is the
    /// limit, and that is quicker with whole pairs of lines.
    fn fetchings(&self, card: &Card) -> impl Iterator<Item = Fetching> + use<> {
        let tensor = self.shape.tensor;
        let splits_pairs = self.shape.strips(Source).ends_inside(PAIR_BYTES) > 0.0;
        let other = match tensor.size(Destination) {
            1 => Some(Fetching::PastL1),
            _ => (splits_pairs && !card.stays_in_l2(tensor.bytes())).then_some(Fetching::Pairs),
        };
        [Fetching::Lines].into_iter().chain(other)
    }

    /// There are two reasons to keep blocks off an SM. Bytes in flight beyond what keeps DRAM busy
    /// only wait in line. And loads on their way need room in L1, which is what the boxes leave.
    fn most_resident(&self, fetching: Fetching, card: &Card) -> Option<usize> {
        let tensor = self.shape.tensor;
        // With fast DRAM, small elements need every warp that they can get.
        let is_busy = card.has_fast_dram() && tensor.size(Source).min(tensor.size(Destination)) < 4;
        let for_dram = card.bytes_in_flight().div_ceil(tensor.bytes().div_ceil(self.shape.boxes()));
        let for_dram =
            (!is_busy && for_dram * self.threads >= LEAST_RESIDENT_THREADS).then_some(for_dram);
        let for_l1 = card.blocks_that_leave_l1(self.stage.shared_bytes);
        let for_l1 = (fetching != Fetching::PastL1 && for_l1 > 1).then_some(for_l1);
        let blocks = for_dram.into_iter().chain(for_l1).min()?;
        (blocks <= MOST_PACED_BLOCKS && !card.stays_in_l2(tensor.bytes())).then_some(blocks)
    }

    /// Tells the kernel where each box starts.
    fn describe_corners(&self, job: &mut BoxJob) {
        let (shape, tensor) = (&self.shape, self.shape.tensor);
        let [src_size, dst_size] = [Source, Destination].map(|it| tensor.size(it) as i64);
        let axes = || tensor.axes.iter().enumerate();
        let reversed = axes().filter(|(_, axis)| axis.is_reversed);
        let first: usize = reversed.map(|(at, axis)| shape.last_start(at) * axis.src).sum();
        job.src_first = first as i64 * src_size;
        job.src_extent = tensor.extent(Source) as i64;

        [job.boxes_per_cut, job.cuts] = [Divisor::new(1); 2];
        let mut boxes_per_step = 1;
        for (outer, &axis) in job.outer.iter_mut().zip(&self.walk.axes) {
            let (along, boxes) = (tensor.axes[axis], shape.boxes_along(axis));
            let is_folded = axis < shape.folded_axes;
            let src_stride = if is_folded { 0 } else { along.signed_src() };
            let bytes = |indices: usize| {
                let strides = [src_stride * src_size, along.dst as i64 * dst_size];
                strides.map(|stride| stride.wrapping_mul(indices as i64))
            };
            *outer = OuterAxis {
                step: bytes(shape.step(axis)),
                back: bytes((boxes - 1) * shape.step(axis) - shape.last_start(axis)),
                boxes: Divisor::new(boxes),
                padding: 0,
            };
            if self.stage.runs.next_axis == Some(axis) {
                (job.boxes_per_cut, job.cuts) = (Divisor::new(boxes_per_step), outer.boxes);
            }
            if is_folded {
                job.rows_per_cut = shape.step(axis) as u32;
                job.last_cut_row = shape.last_start(axis) as u32;
            }
            boxes_per_step *= boxes;
        }
        job.outer_count = self.walk.axes.len() as u32;
    }
}

/// Such as `box 64x32 walk 1.0 threads 256`.
impl fmt::Display for Boxes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.shape)?;
        for (position, axis) in self.walk.axes.iter().enumerate() {
            write!(f, "{}{axis}", if position == 0 { " walk " } else { "." })?;
        }
        write!(f, " threads {}", self.threads)
    }
}

fn kernel(tensor: &Tensor) -> Kernel {
    let family = match tensor.cast.map(|cast| cast.to.bytes()) {
        None => Family::Packed,
        Some(1) => Family::CastTo1,
        Some(2) => Family::CastTo2,
        Some(_) => Family::CastTo4,
    };
    family.kernel(tensor.element_bytes).expect("every size and every cast has a kernel")
}
