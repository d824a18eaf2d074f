//! Makes a box of about a wanted size, with runs of about a wanted length.

use super::{BoxShape, Boxes, Turn};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::{SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::{Axis, Tensor};

/// A way to make boxes: first the destination's runs grow, and then the source's.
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
    pub threads: usize,
    pub turn: Turn,
}

impl Recipe {
    pub fn make<'a>(&self, tensor: &'a Tensor, card: &Card) -> Option<Boxes<'a>> {
        Boxes::new(self.shape(tensor), self.threads, self.turn, card)
    }

    pub fn shape<'a>(&self, tensor: &'a Tensor) -> BoxShape<'a> {
        let mut shape = BoxShape::new(tensor);
        let most_cells = self.room() / tensor.size(Source).max(tensor.size(Destination));
        let run_bytes = self.run_bytes + if self.trims { SECTOR_BYTES } else { 0 };
        let run = (run_bytes / tensor.size(Destination)).clamp(1, most_cells);
        for (operand, most_cells) in
            [(Destination, run), (Source, most_cells), (Destination, most_cells)]
        {
            // Along an axis that repeats its elements, the source's runs get no longer.
            for axis in shape.order(operand).filter(|&at| tensor.axes[at].stride(operand) > 0) {
                let most = most_cells / (shape.cells() / shape.extent(axis));
                self.grow(&mut shape, axis, most);
                if shape.last_start(axis) > 0 {
                    break;
                }
            }
        }
        shape
    }

    /// The most bytes in a box, with its overlap.
    fn room(&self) -> usize {
        self.box_bytes + if self.trims { self.box_bytes / 8 } else { 0 }
    }

    /// Gives an axis the largest extent up to `most` that fits, and that cuts it evenly.
    fn grow(&self, shape: &mut BoxShape, axis: usize, mut most: usize) {
        let Axis { len, dst, .. } = shape.tensor.axes[axis];
        if shape.extent(axis) >= most.min(len) {
            return;
        }
        let cuts = |operand| shape.runs(operand).next_axis == Some(axis);
        let sector = SECTOR_BYTES / shape.tensor.size(Destination);
        let overlap = if self.trims && cuts(Destination) { (sector - 1).div_ceil(dst) } else { 0 };
        let steps_to = |it| if cuts(it) { shape.steps_to(self.cut_bytes, axis, it) } else { 1 };
        let wanted_unit = steps_to(Source).max(steps_to(Destination));

        // A run takes more room than its cells do: for whole vectors, and in the list of rows.
        let most_vectors = self.room() / VECTOR_BYTES * 3 / 2;
        while most > shape.extent(axis) {
            let mut grown = shape.clone();
            grown.overlap = grown.overlap.filter(|&(overlapping, _)| overlapping != axis);
            let mut extent = len;
            if most < len {
                // As few boxes as can be, and then each as small as can be.
                let overlap = if most >= 2 * overlap { overlap } else { 0 };
                let (to_cover, most_step) = (len - overlap, most - overlap);
                let unit = wanted_unit.min(1 << most_step.ilog2());
                let boxes = to_cover.div_ceil(most_step / unit * unit);
                extent = to_cover.div_ceil(boxes).next_multiple_of(unit) + overlap;
                if overlap > 0 {
                    grown.overlap = Some((axis, overlap));
                }
            }
            if extent <= shape.extent(axis) {
                return;
            }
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
}
