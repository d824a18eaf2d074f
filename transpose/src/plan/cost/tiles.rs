//! The effort of a kernel that cuts matrices into tiles.

use super::prices::{self, DRAM_FOLDED_END, UNFOLDING};
use super::{Effort, Strips, Traffic, WARP, resident_blocks};
use crate::card::Card;
use crate::plan::tiling::Tiling;
use crate::plan::{Family, Kernel, SECTOR_BYTES, VECTOR_BYTES};
use crate::problem::{Placement, Problem};

impl Effort {
    /// `folded_axes` is the number of axes that a block has to unfold, or 0 for real matrices.
    pub fn of_tiles(problem: &Problem, kernel: Kernel, folded_axes: usize, card: &Card) -> Self {
        use Family::*;
        let Problem { element_bytes, batch, rows, cols, src, dst } = *problem;
        let tile = Tiling::new(problem, kernel);
        let (down, across) = ((rows + tile.halo).div_ceil(tile.rows), cols.div_ceil(tile.cols));
        let blocks = down as f32 * across as f32 * batch.div_ceil(tile.matrices) as f32;

        // A tile's short rows may lie end to end, and are then one strip.
        let strips = |side: Placement, count: usize, tile_width: usize, is_ribbon: bool| {
            let steps = side.address as usize | ((side.pitch | side.stride) * element_bytes);
            let width = tile_width.min(side.width);
            let (count, bytes) = match is_ribbon {
                true => (1.0, count * width * tile.matrices * element_bytes),
                false => (
                    count as f32 * side.width as f32 / side.width.next_multiple_of(width) as f32,
                    width * element_bytes,
                ),
            };
            Strips::new(blocks * count, bytes, steps)
        };
        let rows_read = rows.div_ceil(down) + if down > 1 { tile.halo } else { 0 };
        let reads =
            strips(src, rows_read, tile.cols, matches!(kernel.family, Tall | TallFine | Small));
        let writes_ribbon = matches!(kernel.family, Wide | WideFine | Small);
        let writes = strips(dst, cols.div_ceil(across), tile.rows, writes_ribbon);
        let strips_per_end = if tile.halo > 0 { down } else { 1 };
        let mut traffic = Traffic::new(problem.bytes(), reads, writes, strips_per_end);
        if tile.halo > 0 {
            traffic.written_sectors = (problem.bytes() / SECTOR_BYTES) as f32;
        }
        let prices = prices::of_tiles(kernel.family);
        traffic.wasted = prices.dram_byte * problem.bytes() as f32;
        if folded_axes > 0 {
            traffic.wasted += DRAM_FOLDED_END * traffic.partial_sectors;
        }

        // A tile costs about the same however full it is.
        let vectors = match kernel.fixed_tile() {
            Some((rows, cols)) => rows * cols * element_bytes / VECTOR_BYTES,
            None => kernel.loads_per_block(),
        };
        let by_thread = prices.thread * kernel.threads as f32
            + prices.vector[element_bytes.ilog2() as usize] * vectors as f32
            + UNFOLDING * (folded_axes * (tile.rows + tile.cols)) as f32;
        Self {
            blocks,
            threads: kernel.threads,
            resident: resident_blocks(kernel, kernel.threads, vectors * VECTOR_BYTES, card),
            tiles_per_block: 1,
            preparation: 0.0,
            instructions: by_thread / WARP as f32,
            wavefronts: 0.0,
            traffic,
        }
    }
}
