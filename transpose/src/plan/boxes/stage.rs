//! How a box lies in shared memory. `kernels/stage.cuh` has a picture.

use super::BoxShape;
use super::job::{BoxJob, COUNT_BIT, Digit, Numbering};
use super::shape::Runs;
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::divisor::Divisor;
use crate::plan::{LINE_BYTES, VECTOR_BYTES};
use crate::tensor::MAX_RANK;

/// A place has 16 bits.
const MOST_BYTES: usize = 1 << COUNT_BIT;
/// It shifts every row's number away.
const NO_GAPS: u32 = COUNT_BIT;
/// Gaps make the list of cells longer. Past this, they cost more than they save.
const MOST_LISTED_FOR_GAPS: usize = 2048;

#[derive(Debug, Clone)]
pub struct Stage {
    pub rows: Runs,
    /// The destination's runs.
    pub runs: Runs,
    /// A bit for each axis that leads from row to row.
    row_axes: u32,
    /// For one step along each axis: how far the place moves, and above that the row's number.
    steps: [u32; MAX_RANK],
    /// There is a gap after every 2 to the power of this many rows.
    gap_shift: u32,
    /// How many cells of a run are listed, and how many indices of its last axis those are.
    pub listed_cells: usize,
    listed_indices: usize,
    lists_bytes: usize,
    pub shared_bytes: usize,
}

impl Stage {
    /// With a gap after every so many rows, a power of two. `None` if it takes too much room.
    pub fn new(shape: &BoxShape, rows_per_gap: Option<usize>, card: &Card) -> Option<Self> {
        let (rows, runs) = (shape.rows(), shape.runs(Destination));
        if rows.vectors() * VECTOR_BYTES > MOST_BYTES {
            return None;
        }
        let row_axes = shape.long(shape.order(Source).skip(rows.axes));
        let mut stage = Self {
            rows,
            runs,
            row_axes: row_axes.fold(0, |bits, axis| bits | 1 << axis),
            steps: [0; MAX_RANK],
            gap_shift: rows_per_gap.map_or(NO_GAPS, usize::ilog2),
            listed_cells: 1,
            listed_indices: 1,
            lists_bytes: 0,
            shared_bytes: 0,
        };
        let box_bytes = stage.space_rows(shape);

        // Along a run's last axis, the places repeat as soon as the gaps do.
        if let Some(last) = stage.last_axis_of_runs(shape) {
            stage.listed_indices = stage.steps_to_rows(last, rows_per_gap.unwrap_or(1));
            let indices = stage.listed_indices.min(shape.extent(last));
            stage.listed_cells = indices * shape.tensor.axes[last].dst;
        }
        let vector = VECTOR_BYTES / shape.tensor.size(Destination);
        let line = if vector >= 8 { 2 * vector + 2 } else { vector };
        let entries = (stage.listed_cells.div_ceil(vector) + 1) * line;
        let lists = rows.count * VECTOR_BYTES + entries * size_of::<u16>();
        stage.lists_bytes = lists.next_multiple_of(LINE_BYTES);
        stage.shared_bytes = stage.lists_bytes + box_bytes;

        let fits = box_bytes <= MOST_BYTES && stage.shared_bytes <= card.shared_bytes_per_block;
        let pays = rows_per_gap.is_none() || stage.listed_cells <= MOST_LISTED_FOR_GAPS;
        (fits && pays).then_some(stage)
    }

    /// Sets the steps, and returns the bytes that the box takes.
    fn space_rows(&mut self, shape: &BoxShape) -> usize {
        let size = shape.tensor.element_bytes;
        // Rows that are this far apart share no vector, wherever they start.
        let alignment = 1 << ((self.rows.steps * size) | VECTOR_BYTES).trailing_zeros();
        let is_in_step = alignment == VECTOR_BYTES;
        let mut room = match is_in_step {
            true => self.rows.vectors_per_run * VECTOR_BYTES,
            false => self.rows.length * size + VECTOR_BYTES - 1,
        };
        // Only rows that a run of the destination crosses are numbered, and have gaps between them.
        let mut numbered = 1;
        for axis in shape.long(shape.order(Destination)) {
            let src_bytes = shape.tensor.axes[axis].src * size;
            if !self.leads_to_next_row(axis) {
                self.steps[axis] = src_bytes as u32;
                continue;
            }
            let is_numbered = axis < self.runs.axes;
            if !is_numbered {
                room += (std::mem::take(&mut numbered) >> self.gap_shift) * VECTOR_BYTES;
            }
            let step = room + src_bytes.wrapping_sub(room) % VECTOR_BYTES;
            self.steps[axis] = (step + (numbered << COUNT_BIT)) as u32;
            numbered *= shape.extent(axis);
            room += (shape.extent(axis) - 1) * step;
        }
        // The corner may lie anywhere in a vector.
        room + (numbered >> self.gap_shift) * VECTOR_BYTES + 2 * VECTOR_BYTES
    }

    fn leads_to_next_row(&self, axis: usize) -> bool {
        self.row_axes >> axis & 1 == 1
    }

    /// The slowest axis within the destination's runs, unless those are single cells.
    pub fn last_axis_of_runs(&self, shape: &BoxShape) -> Option<usize> {
        shape.long(0..self.runs.axes).last()
    }

    /// The fewest steps along an axis that move the row's number by a multiple of `rows`.
    pub fn steps_to_rows(&self, axis: usize, rows: usize) -> usize {
        rows >> ((self.steps[axis] >> COUNT_BIT) as usize | rows).trailing_zeros()
    }

    /// The place of a spot, with the gaps before it.
    pub fn with_gaps(&self, both: u32) -> u32 {
        both % (1 << COUNT_BIT) + (both >> COUNT_BIT >> self.gap_shift) * VECTOR_BYTES as u32
    }

    /// How far a place moves with so many steps of the destination, which pass whole sets of gaps.
    pub fn distance(&self, shape: &BoxShape, axis: usize, indices: usize) -> u32 {
        let distance = self.with_gaps(self.steps[axis].wrapping_mul(indices as u32));
        if shape.tensor.axes[axis].is_reversed { distance.wrapping_neg() } else { distance }
    }

    /// One step of the destination along an axis, and the spot at which those steps start.
    /// A box is always copied in forwards, so a reversed axis is gathered from its far end.
    pub fn gathering(&self, shape: &BoxShape, axis: usize) -> (Digit, u32) {
        let (along, extent, step) = (shape.tensor.axes[axis], shape.extent(axis), self.steps[axis]);
        let bytes = along.dst * shape.tensor.size(Destination);
        match along.is_reversed {
            true => {
                (Digit { extent, bytes, both: step.wrapping_neg() }, step * (extent as u32 - 1))
            }
            false => (Digit { extent, bytes, both: step }, 0),
        }
    }

    pub fn describe(&self, shape: &BoxShape, job: &mut BoxJob) {
        let size = shape.tensor.element_bytes;
        job.src_run_count = self.rows.count as u32;
        job.src_run_bytes = (self.rows.length * size) as u32;
        job.loads = self.rows.vectors() as u32;
        job.vectors_per_src_run = Divisor::new(self.rows.vectors_per_run);
        (job.lists_bytes, job.gap_shift) = (self.lists_bytes as u32, self.gap_shift);
        job.listed_cells = Divisor::new(self.listed_cells);
        let last = self.last_axis_of_runs(shape);
        job.place_per_list = last.map_or(0, |axis| self.distance(shape, axis, self.listed_indices));

        // In the source's order, so that rows that were split are still loaded one after another.
        let row_axes = shape.order(Source).filter(|&axis| self.leads_to_next_row(axis));
        let digit = |axis: usize| Digit {
            extent: shape.extent(axis),
            bytes: shape.tensor.axes[axis].src * size,
            both: self.steps[axis],
        };
        job.src_runs = Numbering::new(0, row_axes.map(digit));

        let cells = shape.long(0..self.runs.axes).map(|axis| self.gathering(shape, axis));
        let first = cells.clone().map(|(_, first)| first).sum();
        job.cells = Numbering::new(first, cells.map(|(digit, _)| digit));
    }
}
