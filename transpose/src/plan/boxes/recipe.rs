//! Makes a box that fills a block, with runs of about a wanted length.

use super::BoxShape;
use crate::Operand::{Destination, Source};
use crate::plan::{Kernel, SECTOR_BYTES, VECTOR_BYTES};
use crate::tensor::{Axis, Tensor};

/// A way to make a box: first the destination's runs, then the source's.
#[derive(Debug, Clone, Copy)]
pub struct Recipe {
    pub kernel: Kernel,
    /// The most that a block may have.
    pub threads: usize,
    /// The most bytes in a run of the destination, at first.
    pub run_bytes: usize,
    /// An axis is cut where boxes then start on a multiple of this many bytes, if that is possible.
    pub cut_bytes: usize,
    /// Whether boxes overlap, so that they can leave out the sectors that they have only a part of.
    pub trims: bool,
}

impl Recipe {
    /// The most vectors that a box may take in the source, and in the destination.
    fn room(&self) -> [usize; 2] {
        [self.kernel.loads(), self.kernel.stores()].map(|turns| turns * self.threads)
    }

    pub fn make<'a>(&self, tensor: &'a Tensor) -> BoxShape<'a> {
        let mut shape = BoxShape::new(tensor);
        let [src_room, dst_room] = self.room();
        let cells = |room: usize, operand| room * VECTOR_BYTES / tensor.size(operand);
        let most_cells = cells(src_room, Source).min(cells(dst_room, Destination));
        let run = (self.run_bytes / tensor.size(Destination)).clamp(1, most_cells);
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

    /// Gives an axis the largest extent up to `most` that fits, and that cuts it evenly.
    fn grow(&self, shape: &mut BoxShape, axis: usize, mut most: usize) {
        let Axis { len, dst, .. } = shape.tensor.axes[axis];
        if shape.extent(axis) >= most.min(len) {
            return;
        }
        let sector = SECTOR_BYTES / shape.tensor.size(Destination);
        let cuts_runs = self.trims && shape.runs(Destination).next_axis == Some(axis);
        let overlap = if cuts_runs { (sector - 1).div_ceil(dst) } else { 0 };
        let steps_to = |operand| shape.steps_to(self.cut_bytes, axis, operand);
        let wanted_unit = steps_to(Source).max(steps_to(Destination));

        let [src_room, dst_room] = self.room();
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
            let [src, dst] = [Source, Destination].map(|operand| grown.runs(operand).vectors());
            if src <= src_room && dst <= dst_room {
                *shape = grown;
                return;
            }
            // Runs that start inside a vector need more room than their cells do.
            most = (extent - 1).min(extent * src_room / src).min(extent * dst_room / dst);
        }
    }
}
