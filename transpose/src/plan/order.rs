//! The order in which blocks take the tiles of a matrix. `find_tile` in `kernels/job.cuh` has a
//! picture of walks and bands.

use super::{Family, Kernel, LINE_BYTES};
use crate::card::Card;
use crate::problem::{Placement, Problem};

/// A walk down this many rows is nearly as good as a longer one. Fast DRAM wants twice as many.
const BAND_ROWS: usize = 16_384;
/// The bands are the grid's y.
const MOST_BANDS: usize = 65_535;
/// Up to this pitch, the blocks that run at once cover several whole rows of tiles.
const NARROW_PITCH_BYTES: usize = 16 << 10;
/// A walk is slower down rows that are a multiple of this apart. The likely cause is that they
/// fall into the same few DRAM channels.
const CROWDED_PITCH_BYTES: usize = 64 << 10;
/// Such a walk is best 512 bytes wide, or 1024 if the pitch is a multiple of twice as much.
const CROWDED_WALK_BYTES: [usize; 2] = [512, 1024];
/// In place, a band is this many tiles wide.
const IN_PLACE_BAND_TILES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Down each column of tiles, in one band of rows after another.
    Down { bands: usize },
    /// Along each row of tiles, in one band of columns after another.
    Across { bands: usize },
}

impl Order {
    /// Blocks that walk down the source write long runs of the destination, which DRAM likes best.
    /// So that is the order, but for the cases below.
    pub fn new(problem: &Problem, kernel: Kernel, card: &Card) -> Self {
        let Some((tile_rows, tile_cols)) = kernel.fixed_tile() else {
            return Self::Down { bands: 1 };
        };
        let in_bands_of =
            |cols: usize| Self::Across { bands: problem.cols.div_ceil(cols).min(MOST_BANDS) };
        if kernel.family.swaps_tiles() {
            // A tile may share sectors with the tiles on all four sides, so all must come soon.
            // The grid is half as wide as the matrix.
            return in_bands_of(2 * IN_PLACE_BAND_TILES * tile_cols);
        }
        if kernel.family == Family::ShiftedCached {
            return Self::Across { bands: 1 };
        }
        let band_rows = if card.has_fast_dram() { 2 * BAND_ROWS } else { BAND_ROWS };

        // Two columns of tiles that share lines: the second must come while they are still in L2.
        // A shifted tile reads one vector more than its width, so it always shares some.
        if kernel.family == Family::Shifted || problem.misalignment(problem.src, LINE_BYTES) > 0 {
            let bands = match kernel.family {
                // Its output leaves L2 first, so the input of a longer walk stays there.
                Family::Shifted => problem.rows.div_ceil(2 * BAND_ROWS),
                _ => (problem.rows + BAND_ROWS / 2) / band_rows,
            };
            let narrow = problem.elements_in(NARROW_PITCH_BYTES);
            return if problem.src.pitch <= narrow && bands > 1 {
                Self::Across { bands: 1 }
            } else {
                Self::Down { bands: bands.clamp(1, MOST_BANDS) }
            };
        }
        let is_short = problem.rows.next_multiple_of(tile_rows) < band_rows;
        if is_short || card.has_fast_dram() {
            return Self::Down { bands: 1 };
        }

        let is_multiple =
            |side: Placement, bytes| side.pitch.is_multiple_of(problem.elements_in(bytes));
        let is_crowded = |side| is_multiple(side, CROWDED_PITCH_BYTES);
        let walk_bytes =
            CROWDED_WALK_BYTES[usize::from(is_multiple(problem.src, 2 * CROWDED_PITCH_BYTES))];
        let walk_cols = problem.elements_in(walk_bytes);
        match (is_crowded(problem.src), is_crowded(problem.dst)) {
            (false, true) => Self::Across { bands: 1 },
            // A wider walk writes more rows at a time, which costs more if those lie further apart.
            (true, _) if walk_cols > tile_cols && problem.dst.pitch <= problem.src.pitch => {
                in_bands_of(walk_cols)
            }
            _ => Self::Down { bands: 1 },
        }
    }
}
