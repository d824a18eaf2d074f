//! How much of the source one block takes, and how much shared memory that needs.

use super::Family::*;
use super::{Kernel, LINE_BYTES, SECTOR_BYTES, VECTOR_BYTES};
use crate::problem::{Placement, Problem};

/// One block's share. `kernels/job.cuh` explains the fields.
#[derive(Debug, Clone, Copy)]
pub struct Tiling {
    pub matrices: usize,
    pub rows: usize,
    pub cols: usize,
    pub halo: usize,
    pub ribbon_pitch: usize,
    pub strip_vectors: usize,
    pub shared_bytes: usize,
}

impl Tiling {
    pub fn new(problem: &Problem, kernel: Kernel) -> Self {
        let loads = kernel.loads_per_block();
        match (kernel.family, kernel.fixed_tile()) {
            (Ragged | Shifted | ShiftedCached, Some((rows, cols))) => {
                let halo = problem.misalignment(problem.dst, SECTOR_BYTES);
                Self { halo, ..Self::plain(rows, cols) }
            }
            (_, Some((rows, cols))) => {
                Self { shared_bytes: swap_shared_bytes(kernel), ..Self::plain(rows, cols) }
            }
            (Tall | TallFine, None) => Self::tall(problem, loads),
            (Wide | WideFine, None) => Self::wide(problem, loads),
            (_, None) => Self::small(problem, kernel),
        }
    }

    fn plain(rows: usize, cols: usize) -> Self {
        Self {
            matrices: 1,
            rows,
            cols,
            halo: 0,
            ribbon_pitch: 1,
            strip_vectors: 1,
            shared_bytes: 0,
        }
    }

    /// As many rows as the block can load, less the halo and what the first vector brings too much.
    fn tall(problem: &Problem, loads: usize) -> Self {
        let (vector, pitch) = (problem.elements_in(VECTOR_BYTES), problem.src.pitch);
        let halo = problem.misalignment(problem.dst, SECTOR_BYTES);
        let lead = if halo > 0 { vector - 1 } else { ribbon_lead(problem) };
        let room = (loads * vector - lead) / pitch - halo;
        let rows = strip_length(problem, problem.rows + halo, room);
        Self { halo, strip_vectors: rows / vector, ..Self::plain(rows, problem.cols) }.with_ribbon(
            problem,
            pitch,
            lead + (halo + rows) * pitch,
        )
    }

    /// As many columns as the block can load. A strip that starts inside a vector takes one more.
    fn wide(problem: &Problem, loads: usize) -> Self {
        let (vector, rows) = (problem.elements_in(VECTOR_BYTES), problem.rows);
        let overhang = usize::from(problem.misalignment(problem.src, VECTOR_BYTES) > 0);
        let room = (loads / rows - overhang) * vector;
        let cols = strip_length(problem, problem.cols, room);
        // The ribbon has a margin of one vector of columns at each end.
        Self { strip_vectors: cols / vector + overhang, ..Self::plain(rows, cols) }.with_ribbon(
            problem,
            rows,
            vector + (cols + 2 * vector) * rows,
        )
    }

    fn small(problem: &Problem, kernel: Kernel) -> Self {
        let matrices = small_matrices(problem, kernel);
        let length = ribbon_lead(problem) + matrices * problem.area();
        Self { matrices, ..Self::plain(problem.rows, problem.cols) }.with_ribbon(
            problem,
            problem.cols,
            length,
        )
    }

    /// Adds a ribbon of `length` elements, with the padding that `kernels/ribbon.cuh` gives it.
    fn with_ribbon(self, problem: &Problem, pitch: usize, length: usize) -> Self {
        let vectors = length.div_ceil(problem.elements_in(VECTOR_BYTES));
        let word_bytes = problem.element_bytes.max(4);
        let shared_bytes = vectors * VECTOR_BYTES + vectors / pitch * word_bytes;
        Self { ribbon_pitch: pitch, shared_bytes, ..self }
    }
}

/// The size of an in-place kernel's two tiles, with the padding that `kernels/aligned_tile.cuh` and
/// `kernels/shifted_tile.cuh` give them. Zero for other kernels, whose tile is of static size.
pub fn swap_shared_bytes(kernel: Kernel) -> usize {
    let (side, _) = kernel.fixed_tile().unwrap_or_default();
    let row_bytes = side * kernel.element_bytes;
    let gaps = row_bytes / VECTOR_BYTES;
    2 * match kernel.family {
        SwapAligned | SwapAlignedLarge => side * row_bytes + gaps * VECTOR_BYTES,
        SwapRagged | SwapRaggedLarge => side * (row_bytes + VECTOR_BYTES) + gaps * VECTOR_BYTES,
        _ => 0,
    }
}

/// How many whole matrices a block of the small family takes; zero if one is too large.
pub fn small_matrices(problem: &Problem, kernel: Kernel) -> usize {
    let room = problem.elements_in(kernel.loads_per_block() * VECTOR_BYTES);
    let matrices = (room - ribbon_lead(problem)) / problem.area();
    // A group is the fewest matrices that fill whole sectors. Keep to groups where it costs little.
    let sector = problem.elements_in(SECTOR_BYTES);
    let group = sector >> (problem.area() | sector).trailing_zeros();
    if matrices >= 4 * group { matrices / group * group } else { matrices }
}

/// The most elements that a ribbon's first vector holds from before the start of a source matrix.
fn ribbon_lead(problem: &Problem) -> usize {
    let first_rows = Placement { pitch: 0, ..problem.src };
    problem.misalignment(first_rows, VECTOR_BYTES)
}

/// Cuts `length` into even strips of at most `room`: whole lines if it can, else whole sectors.
fn strip_length(problem: &Problem, length: usize, room: usize) -> usize {
    let line = problem.elements_in(LINE_BYTES);
    let unit = if room >= line { line } else { problem.elements_in(SECTOR_BYTES) };
    let strips = length.div_ceil(room / unit * unit);
    length.div_ceil(strips).next_multiple_of(unit)
}
