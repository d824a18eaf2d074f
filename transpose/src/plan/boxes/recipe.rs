//! Makes a box of about a wanted size, with runs of about a wanted length.

use super::{BoxShape, Boxes, Turn};
use crate::Operand::{self, Destination, Source};
use crate::card::Card;
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::{Axis, Tensor};

/// Folded axes of this many cells take no more: the two ends of such a row hardly matter.
const LONG_FOLD: usize = 1 << 13;

/// A way to make boxes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recipe {
    /// The most bytes in a box, before it overlaps its neighbour.
    pub box_bytes: usize,
    /// The same for a run of the destination, at first.
    pub run_bytes: usize,
    /// A run is cut where boxes then start on a multiple of this many bytes, if that is possible.
    pub cut_bytes: usize,
    /// Whether boxes overlap, so that they can leave out the sectors that they have only a part of.
    pub trims: bool,
    /// Whether the destination's fastest axes are folded into one.
    pub folds: bool,
    pub threads: usize,
    pub turn: Turn,
}

impl Recipe {
    pub fn make<'a>(&self, tensor: &'a Tensor, card: &Card) -> Option<Boxes<'a>> {
        Boxes::new(self.shape(tensor)?, self.threads, self.turn, card)
    }

    /// `None` if it should fold, and cannot.
    pub fn shape<'a>(&self, tensor: &'a Tensor) -> Option<BoxShape<'a>> {
        let mut shape = BoxShape::new(tensor);
        let most_cells = self.room() / tensor.size(Source).max(tensor.size(Destination));
        let run_bytes = self.run_bytes + if self.trims { SECTOR_BYTES } else { 0 };
        let run = (run_bytes / tensor.size(Destination)).clamp(1, most_cells);
        if !self.folds {
            self.lengthen_runs(&mut shape, Destination, run);
            self.lengthen_runs(&mut shape, Source, most_cells);
            self.lengthen_runs(&mut shape, Destination, most_cells);
            return Some(shape);
        }

        // The axes that the source's runs leave over can be folded.
        self.lengthen_runs(&mut shape, Source, most_cells / run);
        shape.folded_axes = axes_to_fold(&shape)?;
        self.grow(&mut shape, 0, run);
        // The kernel takes each cell of a run of the destination for a row of its own.
        let rows = shape.extent(0);
        (rows > 1 && shape.last_start(0) > 0 && shape.runs(Source).count == rows).then_some(shape)
    }

    /// The most bytes in a box, with its overlap.
    fn room(&self) -> usize {
        self.box_bytes + if self.trims { self.box_bytes / 8 } else { 0 }
    }

    /// Grows the box along one buffer's fastest axes.
    fn lengthen_runs(&self, shape: &mut BoxShape, operand: Operand, most_cells: usize) {
        let tensor = shape.tensor;
        // Along an axis that repeats its elements, the source's runs get no longer.
        for axis in shape.order(operand).filter(|&at| tensor.axes[at].stride(operand) > 0) {
            self.grow(shape, axis, most_cells / (shape.cells() / shape.extent(axis)));
            if shape.last_start(axis) > 0 {
                break;
            }
        }
    }

    /// Gives an axis the largest extent up to `most` that fits, and that cuts it evenly.
    fn grow(&self, shape: &mut BoxShape, axis: usize, mut most: usize) {
        // A run takes more room than its cells do: for whole vectors, and in the list of rows.
        let most_vectors = self.room() / VECTOR_BYTES * 3 / 2;
        while most.min(shape.side(axis)) > shape.extent(axis) {
            let (extent, overlap) = self.cut(shape, axis, most);
            if extent <= shape.extent(axis) {
                return;
            }
            let mut grown = shape.clone();
            grown.overlap = match overlap {
                0 => shape.overlap.filter(|&(overlapping, _)| overlapping != axis),
                _ => Some((axis, overlap)),
            };
            grown.extents[axis] = extent as u32;
            let runs = grown.runs(Source);
            let vectors = runs.vectors() + runs.count;
            if vectors <= most_vectors {
                *shape = grown;
                return;
            }
            most = (extent - 1).min(extent * most_vectors / vectors);
        }
    }

    /// Cuts an axis into as few boxes as can be, and then makes each as small as can be.
    /// Returns their extent and their overlap.
    fn cut(&self, shape: &BoxShape, axis: usize, most: usize) -> (usize, usize) {
        let side = shape.side(axis);
        if most >= side {
            return (side, 0);
        }
        let cuts = |operand| shape.runs(operand).next_axis == Some(axis);
        let steps_to = |it| if cuts(it) { shape.steps_to(self.cut_bytes, axis, it) } else { 1 };
        let wanted_unit = steps_to(Source).max(steps_to(Destination));
        let unit_within = |most_step: usize| wanted_unit.min(1 << most_step.ilog2());

        let trims = self.trims && cuts(Destination);
        let overlap = if trims { overlap(shape, axis, unit_within(most.div_ceil(2))) } else { 0 };
        let overlap = if most >= 2 * overlap { overlap } else { 0 };
        let (to_cover, most_step) = (side - overlap, most - overlap);
        let unit = unit_within(most_step);
        let boxes = to_cover.div_ceil(most_step / unit * unit);
        (to_cover.div_ceil(boxes).next_multiple_of(unit) + overlap, overlap)
    }
}

/// By how many indices boxes must overlap, so that every sector lies wholly within one. They lie a
/// multiple of `unit` indices apart. The better their runs are aligned, the less is needed.
fn overlap(shape: &BoxShape, axis: usize, unit: usize) -> usize {
    let (tensor, size) = (shape.tensor, shape.tensor.size(Destination));
    let slower = &tensor.axes[shape.folded_axes.max(axis + 1)..];
    let steps = slower.iter().fold(unit * tensor.axes[axis].dst, |all, it| all | it.dst);
    let starts = tensor.dst_address as usize | (steps * size);
    let alignment = 1 << (starts | SECTOR_BYTES).trailing_zeros();
    (SECTOR_BYTES - alignment).div_ceil(tensor.axes[axis].dst * size)
}

/// How many of the destination's fastest axes can be folded, if at least two.
fn axes_to_fold(shape: &BoxShape) -> Option<usize> {
    let mut cells = 1;
    let can_fold = |&(at, axis): &(usize, &Axis)| {
        let period = cells;
        cells = axis.len.saturating_mul(period);
        // A `Numbering` is exact while a number times its period fits in 32 bits.
        let is_exact = cells.saturating_mul(period) < 1 << 31;
        let is_free = shape.extent(at) == 1 && !axis.is_reversed;
        axis.dst == period && period < LONG_FOLD && is_exact && is_free
    };
    Some(shape.tensor.axes.iter().enumerate().take_while(can_fold).count()).filter(|&axes| axes > 1)
}
