//! The launch of a kernel for boxes, the tiles of a tensor. `kernels/box.cuh` has an example.
//!
//! `search` tries many a `Recipe` for a box's `shape`, and keeps those of the least `effort`.
//! `walk` lines the boxes up, `stage` lays one out in shared memory, `slices` shares its stores
//! among the threads, and `banks` spreads their gathers.

mod banks;
mod effort;
mod job;
mod recipe;
mod search;
mod shape;
mod slices;
mod stage;
mod walk;

pub use banks::wavefronts;
pub use job::BoxJob;
pub use recipe::Recipe;
pub use search::{Choices, for_each_offer};
pub use shape::BoxShape;
pub use walk::Turn;

use std::fmt;

use super::divisor::{Divisor, MOST};
use super::offers::Offer;
use super::{AnyJob, Family, Kernel, Plan};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::tensor::Tensor;
use job::OuterAxis;
use slices::Slices;
use stage::Stage;
use walk::Walk;

/// Where the prices see a tie, loads past L1 gain little, and were measured to lose up to 14%.
const DOUBT_PAST_L1: f32 = 1.015;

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
        let stage = Stage::new(&shape, None, card).filter(|_| shape.boxes() <= MOST)?;
        let (walk, slices) = (Walk::new(&shape, turn), Slices::new(&shape, &stage, threads));
        Some(Self { kernel: kernel(shape.tensor), shape, threads, walk, stage, slices })
    }

    /// The launch, with the fewest bank conflicts that can be found quickly. Bytes keep shared
    /// memory so busy that they get a second one, whose loads go past L1.
    pub fn offers(mut self, card: &Card) -> impl Iterator<Item = Offer> {
        let (mut job, gathers) = banks::spread(&mut self, card);
        self.describe_corners(&mut job);
        let tensor = self.shape.tensor;
        job.cast = tensor.cast.map(Into::into).unwrap_or_default();
        job.prepares_first = card.stays_in_l2(tensor.bytes()).into();
        let ways = [false, true].into_iter().take(if tensor.element_bytes == 1 { 2 } else { 1 });
        ways.map(move |skips_l1| {
            job.skips_l1 = skips_l1.into();
            let plan = Plan {
                kernel: self.kernel,
                grid: [self.shape.boxes() as u32, 1, 1],
                threads: self.threads,
                shared_bytes: self.stage.shared_bytes as u32,
                most_resident: None,
                dst_address: tensor.dst_address,
                src_address: tensor.src_address,
                job: AnyJob::Boxes(job),
            };
            let mut effort = self.effort(gathers, card);
            if skips_l1 {
                effort.skip_l1(self.sectors_between_rows());
            }
            let offer = Offer::new(plan.paced(tensor.bytes(), card), effort);
            let doubt = if skips_l1 { DOUBT_PAST_L1 } else { 1.0 };
            Offer { microseconds: offer.microseconds * doubt, ..offer }
        })
    }

    /// Tells the kernel where each box starts.
    fn describe_corners(&self, job: &mut BoxJob) {
        let (shape, tensor) = (&self.shape, self.shape.tensor);
        let [src_size, dst_size] = [Source, Destination].map(|it| tensor.size(it) as i64);
        let axes = || tensor.axes.iter().enumerate();
        let span = 1 + axes().map(|(at, axis)| (shape.extent(at) - 1) * axis.src).sum::<usize>();
        let reversed = axes().filter(|(_, axis)| axis.is_reversed);
        let first: usize = reversed.map(|(at, axis)| shape.last_start(at) * axis.src).sum();
        (job.src_first, job.src_span) = (first as i64 * src_size, span as i64 * src_size);
        job.src_extent = tensor.extent(Source) as i64;

        [job.boxes_per_trimmed_step, job.boxes_along_trimmed_axis] = [Divisor::new(1); 2];
        let mut boxes_per_step = 1;
        for (outer, &axis) in job.outer.iter_mut().zip(&self.walk.axes) {
            let (along, boxes) = (tensor.axes[axis], shape.boxes_along(axis));
            let bytes = |indices: usize| {
                let strides = [along.signed_src() * src_size, along.dst as i64 * dst_size];
                strides.map(|stride| stride.wrapping_mul(indices as i64))
            };
            *outer = OuterAxis {
                step: bytes(shape.step(axis)),
                back: bytes((boxes - 1) * shape.step(axis) - shape.last_start(axis)),
                boxes: Divisor::new(boxes),
                padding: 0,
            };
            if shape.overlap.is_some_and(|(trimmed, _)| trimmed == axis) {
                job.boxes_per_trimmed_step = Divisor::new(boxes_per_step);
                job.boxes_along_trimmed_axis = outer.boxes;
            }
            boxes_per_step *= boxes;
        }
        job.outer_count = self.walk.axes.len() as u32;
    }
}

/// Such as `box 64x32t3 walk 1.0 threads 256`, where the boxes overlap by 3 along the second axis.
impl fmt::Display for Boxes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for axis in self.shape.order(Destination) {
            write!(f, "{}{}", if axis == 0 { "box " } else { "x" }, self.shape.extent(axis))?;
            if self.shape.step(axis) < self.shape.extent(axis) {
                write!(f, "t{}", self.shape.extent(axis) - self.shape.step(axis))?;
            }
        }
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
