//! The launch of a kernel for boxes, the tiles of a tensor. `kernels/box.cuh` has an example.
//!
//! `search` tries many a `Recipe` for a box's `shape`, and keeps those of the least `effort`. Then
//! `walk` lines the boxes up, `places` tells the kernel where their cells lie, and `banks` spreads
//! its gathers.

mod banks;
mod effort;
mod job;
mod places;
mod recipe;
mod search;
mod shape;
mod walk;

pub use job::BoxJob;
#[cfg(test)]
pub use recipe::Recipe;
pub use search::for_each_offer;
pub use shape::BoxShape;

use super::cost::WARP;
use super::divisor::{Divisor, MOST};
use super::{AnyJob, Kernel, LINE_BYTES, Plan, VECTOR_BYTES};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use banks::Gathers;
use job::{OuterAxis, fill};
use walk::Walk;

/// As in `kernels/packed.cuh`.
const STAGES: usize = 3;

/// Boxes of one shape, and the blocks that move them.
#[derive(Debug, Clone)]
pub struct Boxes<'a> {
    pub shape: BoxShape<'a>,
    pub kernel: Kernel,
    pub threads: usize,
    pub per_block: usize,
}

impl<'a> Boxes<'a> {
    /// With as few threads as can move a box, and one box to a block. `None` if there are too many.
    pub fn new(shape: BoxShape<'a>, kernel: Kernel) -> Option<Self> {
        let loading = shape.runs(Source).vectors().div_ceil(kernel.loads());
        let storing = shape.runs(Destination).vectors().div_ceil(kernel.stores());
        let threads = loading.max(storing).next_multiple_of(WARP);
        (shape.boxes() <= MOST / 4).then_some(Self { shape, kernel, threads, per_block: 1 })
    }

    /// The launch, and how well its gathers go.
    pub fn plan(&self, card: &Card) -> (Plan, Gathers) {
        let Self { ref shape, kernel, threads, per_block } = *self;
        let (tensor, boxes, walk) = (shape.tensor, shape.boxes(), Walk::new(shape));
        let abreast = walk.blocks_abreast(per_block).count;
        let axes = || tensor.axes.iter().enumerate();
        let span = 1 + axes().map(|(at, axis)| (shape.extent(at) - 1) * axis.src).sum::<usize>();
        let reversed = axes().filter(|(_, axis)| axis.is_reversed);
        let trimmed = shape.overlap.and_then(|(axis, _)| walk.position(axis));
        let stage_bytes = stage_bytes(shape.runs(Source).vectors());

        let mut job = BoxJob {
            src_extent: tensor.extent(Source) as i64,
            src_span: span as i64,
            src_first: reversed.map(|(at, axis)| (shape.last_start(at) * axis.src) as i64).sum(),
            boxes: boxes as u32,
            boxes_per_block: per_block as u32,
            blocks_abreast: Divisor::new(abreast),
            trimmed_axis: trimmed.map_or(-1, |position| position as i32),
            cast: tensor.cast.map(Into::into).unwrap_or_default(),
            stage_bytes: stage_bytes as u32,
            prepares_first: card.stays_in_l2(tensor.bytes()).into(),
            ..BoxJob::default()
        };
        let outer = walk.legs.iter().map(|leg| {
            let along = tensor.axes[leg.axis];
            OuterAxis {
                strides: [along.signed_src(), along.dst as i64],
                last_start: shape.last_start(leg.axis) as i64,
                boxes: Divisor::new(leg.boxes),
                step: shape.step(leg.axis) as u32,
            }
        });
        job.outer_count = fill(&mut job.outer, outer);
        places::describe(shape, &mut job);
        let gathers = banks::spread(shape, threads * kernel.stores(), &mut job);

        let plan = Plan {
            kernel,
            grid: [(boxes.div_ceil(per_block * abreast) * abreast) as u32, 1, 1],
            threads,
            shared_bytes: (per_block.min(STAGES) * stage_bytes) as u32,
            most_resident: None,
            dst_address: tensor.dst_address,
            src_address: tensor.src_address,
            job: AnyJob::Boxes(job),
        };
        (plan.paced(tensor.bytes(), card), gathers)
    }
}

/// The swizzle moves a vector within its line of shared memory, so a stage is whole lines.
fn stage_bytes(vectors: usize) -> usize {
    (vectors * VECTOR_BYTES).next_multiple_of(LINE_BYTES)
}
