//! The order in which blocks take the boxes.

use arrayvec::ArrayVec;

use super::BoxShape;
use crate::Operand::{Destination, Source};
use crate::tensor::MAX_RANK;

/// Blocks follow the destination, since DRAM likes long writes best. But a box may share lines with
/// the one that continues its runs in the source. This says how soon the walk turns to that one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    AtOnce,
    AfterOneAxis,
    Never,
    /// It takes an axis for each buffer by turns.
    Always,
}

/// The axes along which there are several boxes, the fastest first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Walk {
    pub axes: ArrayVec<usize, MAX_RANK>,
}

impl Walk {
    pub fn new(shape: &BoxShape, turn: Turn) -> Self {
        let in_order = |operand| shape.order(operand).filter(|&axis| shape.last_start(axis) > 0);
        let mut axes: ArrayVec<_, MAX_RANK> = in_order(Destination).collect();
        let (first, turns) = match turn {
            Turn::AtOnce => (0, 1),
            Turn::AfterOneAxis => (1, 1),
            Turn::Never => (0, 0),
            Turn::Always => (0, MAX_RANK),
        };
        let for_source = in_order(Source).filter(|&axis| shape.tensor.axes[axis].src > 0);
        for (wanted, axis) in (first..).step_by(2).zip(for_source).take(turns) {
            if let Some(position) = axes.iter().skip(wanted).position(|&it| it == axis) {
                axes[wanted..=wanted + position].rotate_right(1);
            }
        }
        Self { axes }
    }

    /// The part of the tensor that so many boxes in a row cover.
    pub fn patch<'a>(&self, shape: &BoxShape<'a>, mut boxes: f32) -> BoxShape<'a> {
        let mut patch = shape.clone();
        patch.overlap = None;
        for &axis in &self.axes {
            let taken = boxes.min(shape.boxes_along(axis) as f32).round().max(1.0);
            let is_whole = taken as usize == shape.boxes_along(axis);
            let extent = if is_whole { usize::MAX } else { taken as usize * shape.step(axis) };
            patch.extents[axis] = extent.min(shape.side(axis)) as u32;
            boxes /= taken;
        }
        patch.unfolded()
    }
}
