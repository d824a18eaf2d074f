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
        let for_source = in_order(Source).find(|&axis| shape.tensor.axes[axis].src > 0);
        match (turn, axes.iter().position(|&axis| Some(axis) == for_source)) {
            (Turn::AtOnce, Some(position)) => axes[..=position].rotate_right(1),
            (Turn::AfterOneAxis, Some(position @ 1..)) => axes[1..=position].rotate_right(1),
            _ => {}
        }
        Self { axes }
    }

    /// The part of the tensor that so many boxes in a row cover.
    pub fn patch<'a>(&self, shape: &BoxShape<'a>, mut boxes: f32) -> BoxShape<'a> {
        let mut patch = shape.clone();
        patch.overlap = None;
        for &axis in &self.axes {
            let taken = boxes.min(shape.boxes_along(axis) as f32).round().max(1.0);
            let extent = (taken as usize * shape.step(axis)).min(shape.tensor.axes[axis].len);
            let is_whole = taken as usize == shape.boxes_along(axis);
            patch.extents[axis] =
                if is_whole { shape.tensor.axes[axis].len } else { extent } as u32;
            boxes /= taken;
        }
        patch
    }
}
