//! The order in which blocks take the boxes.

use arrayvec::ArrayVec;

use super::BoxShape;
use crate::Operand::{Destination, Source};
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::MAX_RANK;

/// About this many neighbouring boxes should be in progress at once.
const BLOCKS_ABREAST: usize = 128;
/// It is not worth another order to avoid so small a share of changes of alignment.
const FEW_CHANGES: f32 = 0.1;

/// The axes along which there are several boxes, the fastest first. The first continues the runs of
/// the destination and the second those of the source, so boxes that share lines are close in time.
pub struct Walk {
    pub legs: ArrayVec<Leg, MAX_RANK>,
}

pub struct Leg {
    pub axis: usize,
    pub boxes: usize,
    /// After this many, the next box has the same alignment in both buffers.
    period: usize,
    /// Whether the last box, which moves back to fit, breaks that order.
    has_odd_end: bool,
}

/// The blocks that work side by side. A block's boxes are `count` apart in the list of all boxes.
pub struct Abreast {
    pub count: usize,
    /// How often a block's next box has another alignment, from 0 for never to 1 for always.
    pub changes: f32,
}

impl Walk {
    pub fn new(shape: &BoxShape) -> Self {
        let in_order = |operand| shape.order(operand).filter(|&axis| shape.last_start(axis) > 0);
        let dst_unit = if shape.overlap.is_some() { SECTOR_BYTES } else { VECTOR_BYTES };
        let leg = |axis| {
            let in_src = shape.steps_to(VECTOR_BYTES, axis, Source);
            let indices = in_src.max(shape.steps_to(dst_unit, axis, Destination));
            let period = (indices >> shape.step(axis).trailing_zeros()).max(1);
            let has_odd_end = !shape.last_start(axis).is_multiple_of(indices);
            Leg { axis, boxes: shape.boxes_along(axis), period, has_odd_end }
        };
        let mut walk = Self { legs: in_order(Destination).map(leg).collect() };
        let for_source = in_order(Source).find(|&axis| shape.tensor.axes[axis].src > 0);
        if let Some(position @ 2..) = for_source.and_then(|axis| walk.position(axis)) {
            walk.legs[1..=position].rotate_right(1);
        }
        walk
    }

    pub fn position(&self, axis: usize) -> Option<usize> {
        self.legs.iter().position(|leg| leg.axis == axis)
    }

    /// How far apart in the list two boxes are that are neighbours along an axis.
    pub fn distance(&self, axis: Option<usize>) -> usize {
        let position = axis.and_then(|axis| self.position(axis));
        position.map_or(0, |position| self.legs[..position].iter().map(|leg| leg.boxes).product())
    }

    /// A block must find its places again for a box of another alignment. So it moves along an axis
    /// that has many boxes which start alike.
    pub fn blocks_abreast(&self, boxes_per_block: usize) -> Abreast {
        let boxes: usize = self.legs.iter().map(|leg| leg.boxes).product();
        let most = (boxes / boxes_per_block).max(1);
        if boxes_per_block == 1 {
            return Abreast { count: 1, changes: 0.0 };
        }
        let odd_ends = self.legs.iter().filter(|leg| leg.has_odd_end);
        let changes: f32 = odd_ends.map(|leg| 2.0 / leg.boxes as f32).sum();
        if self.legs.iter().all(|leg| leg.period == 1) && changes <= FEW_CHANGES {
            return Abreast { count: BLOCKS_ABREAST.min(most), changes };
        }
        let enough_alike = 4 * boxes_per_block;
        let mut boxes_per_step = 1;
        let choices = self.legs.iter().map(|leg| {
            let (alike, apart) = (leg.boxes / leg.period, boxes_per_step * leg.period);
            boxes_per_step *= leg.boxes;
            // With boxes to spare, a block can skip some.
            let skip = (BLOCKS_ABREAST / apart).min(alike / enough_alike).max(1);
            (alike / skip, apart * skip)
        });
        let badness = |&(alike, apart): &(usize, usize)| {
            (enough_alike.saturating_sub(alike), apart.ilog2().abs_diff(BLOCKS_ABREAST.ilog2()))
        };
        match choices.filter(|&(alike, apart)| alike > 1 && apart <= most).min_by_key(badness) {
            Some((alike, count)) => Abreast { count, changes: 1.0 / alike as f32 },
            None => Abreast { count: BLOCKS_ABREAST.min(most), changes: 1.0 },
        }
    }
}
