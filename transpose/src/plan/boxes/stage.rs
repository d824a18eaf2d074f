//! How a box lies in shared memory. `kernels/stage.cuh` has a picture.

use super::BoxShape;
use super::job::{BoxJob, COUNT_BIT, Digit, Numbering};
use super::shape::Runs;
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::divisor::Divisor;
use crate::plan::{LINE_BYTES, VECTOR_BYTES};
use crate::tensor::{MAX_RANK, Tensor};

/// A place has 16 bits.
const MOST_BYTES: usize = 1 << COUNT_BIT;
/// It shifts every row's number away.
const NO_GAPS: u32 = COUNT_BIT;
/// Gaps make the list of cells longer. Past this, they cost more than they save.
const MOST_LISTED_FOR_GAPS: usize = 2048;

/// A run of the source is split into rows of at least so many bytes. The short ones take much room
/// in the list of rows, so they are a last resort against bank conflicts.
pub const LEAST_ROW_BYTES: [usize; 2] = [48, VECTOR_BYTES];

/// What lies between the rows, to spread a column over the banks.
#[derive(Debug, Clone, Copy)]
pub struct Spacing {
    /// There is one vector after so many rows, a power of two.
    pub rows_per_gap: Option<usize>,
    /// So many vectors follow each row.
    pub padding: usize,
}

impl Spacing {
    pub const TIGHT: Self = Self { rows_per_gap: None, padding: 0 };
}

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
    /// `None` if it takes too much room.
    pub fn new(shape: &BoxShape, rows: Runs, spacing: Spacing, card: &Card) -> Option<Self> {
        let Spacing { rows_per_gap, padding } = spacing;
        let runs = shape.gathered_runs();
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
        let box_bytes = stage.space_rows(shape, padding);

        // Along a run's last axis, the places repeat as soon as the gaps do.
        if shape.folded_axes > 0 {
            stage.listed_cells = runs.length;
        } else if let Some(last) = stage.last_axis_of_runs(shape) {
            stage.listed_indices = stage.steps_to_rows(last, rows_per_gap.unwrap_or(1));
            let indices = stage.listed_indices.min(shape.extent(last));
            stage.listed_cells = indices * shape.tensor.axes[last].dst;
        }
        let vector = VECTOR_BYTES / shape.tensor.size(Destination);
        let entries = (stage.listed_cells.div_ceil(vector) + 1) * entries_per_line(vector);
        let lists = rows.count * VECTOR_BYTES + entries * size_of::<u16>();
        stage.lists_bytes = lists.next_multiple_of(LINE_BYTES);
        stage.shared_bytes = stage.lists_bytes + box_bytes;

        let fits = box_bytes <= MOST_BYTES && stage.shared_bytes <= card.shared_bytes_per_block;
        let pays = rows_per_gap.is_none() || stage.listed_cells <= MOST_LISTED_FOR_GAPS;
        (fits && pays).then_some(stage)
    }

    /// Sets the steps, and returns the bytes that the box takes.
    fn space_rows(&mut self, shape: &BoxShape, padding: usize) -> usize {
        let size = shape.tensor.element_bytes;
        // Rows that are this far apart share no vector, wherever they start.
        let alignment = 1 << ((self.rows.steps * size) | VECTOR_BYTES).trailing_zeros();
        let is_in_step = alignment == VECTOR_BYTES;
        let mut room = match is_in_step {
            true => self.rows.vectors_per_run * VECTOR_BYTES,
            false => self.rows.length * size + VECTOR_BYTES - 1,
        };
        room += padding * VECTOR_BYTES;
        // Only rows that a run of the destination crosses are numbered, and have gaps between them.
        let mut numbered = 1;
        let spaced = |axis: usize, room: usize| {
            room + (shape.tensor.axes[axis].src * size).wrapping_sub(room) % VECTOR_BYTES
        };
        // A box may start at any row of the folded axes, so all of those get their places.
        let mut folded_room = room;
        for (axis, along) in shape.tensor.axes[..shape.folded_axes].iter().enumerate() {
            let step = spaced(axis, folded_room);
            self.steps[axis] = (step + (along.dst << COUNT_BIT)) as u32;
            folded_room += (along.len - 1) * step;
        }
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
            let step = spaced(axis, room);
            self.steps[axis] = (step + (numbered << COUNT_BIT)) as u32;
            numbered *= shape.extent(axis);
            room += (shape.extent(axis) - 1) * step;
        }
        // Where a folded axis ends, the next row may lie up to a vector further on.
        if shape.folded_axes > 0 && !is_in_step {
            room += self.rows.count.div_ceil(shape.tensor.axes[0].len) * VECTOR_BYTES;
        }
        // The corner may lie anywhere in a vector.
        room + (numbered >> self.gap_shift) * VECTOR_BYTES + 2 * VECTOR_BYTES
    }

    fn leads_to_next_row(&self, axis: usize) -> bool {
        self.row_axes >> axis & 1 == 1
    }

    /// The slowest axis within the destination's runs, if their places repeat along it.
    pub fn last_axis_of_runs(&self, shape: &BoxShape) -> Option<usize> {
        shape.long(shape.folded_axes..self.runs.axes).last()
    }

    /// The fewest steps along an axis that move the row's number by a multiple of `rows`.
    pub fn steps_to_rows(&self, axis: usize, rows: usize) -> usize {
        rows >> ((self.steps[axis] >> COUNT_BIT) as usize | rows).trailing_zeros()
    }

    /// Where in the list of cells the entry lies that is so many past a cell's, in bytes.
    pub fn entry(job: &BoxJob, (cell, entries_on): (u32, u32), tensor: &Tensor) -> u32 {
        let vector = VECTOR_BYTES / tensor.size(Destination);
        let cell = job.listed_cells.divide(cell).1 as usize;
        let entry = cell / vector * entries_per_line(vector) + cell % vector + entries_on as usize;
        (entry * size_of::<u16>()) as u32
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

        let digit = |axis: usize, extent: usize| Digit {
            extent,
            bytes: shape.tensor.axes[axis].src * size,
            both: self.steps[axis],
        };
        if shape.folded_axes > 0 {
            let folded = (0..shape.folded_axes).map(|at| digit(at, shape.tensor.axes[at].len));
            // The kernel lists the cells with the rows. The host still asks where they lie.
            [job.src_runs, job.cells] = [Numbering::new(0, folded); 2];
            return;
        }

        // In the source's order, so that rows that were split are still loaded one after another.
        let row_axes = shape.order(Source).filter(|&axis| self.leads_to_next_row(axis));
        job.src_runs = Numbering::new(0, row_axes.map(|axis| digit(axis, shape.extent(axis))));

        let cells = shape.long(0..self.runs.axes).map(|axis| self.gathering(shape, axis));
        let first = cells.clone().map(|(_, first)| first).sum();
        job.cells = Numbering::new(first, cells.map(|(digit, _)| digit));
    }
}

/// For a vector of so many cells.
fn entries_per_line(vector: usize) -> usize {
    if vector >= 8 { 2 * vector + 2 } else { vector }
}
