//! The effort of a kernel that cuts matrices into tiles.

use super::{Blocks, Effort, Item, Strips, WARP};
use crate::Operand::{Destination, Source};
use crate::card::Card;
use crate::plan::boxes::BoxShape;
use crate::plan::tiling::Tiling;
use crate::plan::{Family, Kernel, Order, VECTOR_BYTES};
use crate::problem::{Placement, Problem};
use crate::tensor::Tensor;

impl Effort {
    /// `problem` is the tensor as matrices, real or folded.
    pub fn of_tiles(
        tensor: &Tensor,
        problem: &Problem,
        kernel: Kernel,
        order: Order,
        card: &Card,
    ) -> Self {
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

        // A tile costs about the same however full it is.
        let vectors = match kernel.fixed_tile() {
            Some((rows, cols)) => rows * cols * element_bytes / VECTOR_BYTES,
            None => kernel.loads_per_block(),
        };
        let (threads, shared_bytes) = (kernel.threads, vectors * VECTOR_BYTES);
        let blocks = Blocks { count: blocks, threads, shared_bytes, most_resident: None };
        let mut effort = Self::new(tensor, kernel, blocks, card);
        effort.add(Item::Vector, (vectors / WARP) as f32);
        let ribbon_words = vectors / WARP * (tile.ribbon_pitch * element_bytes.min(4) / 4);
        if tile.ribbon_pitch > 1 {
            effort.add(Item::RibbonPitch, ribbon_words as f32);
        }
        if reads.alignment.min(writes.alignment) < VECTOR_BYTES {
            effort.add(Item::UnalignedVector, (vectors / WARP) as f32);
        }
        if tile.ribbon_pitch > 1 && reads.alignment < VECTOR_BYTES {
            effort.add(Item::UnalignedRibbonPitch, ribbon_words as f32);
        }
        if kernel.family == FoldedAligned {
            effort
                .add(Item::FoldedAxis, (tensor.axes.len() * (tile.rows + tile.cols) / WARP) as f32);
        }
        let untrimmed_bytes = if tile.halo > 0 { rows * element_bytes } else { 0 };
        effort.read(reads);
        effort.write(
            if tile.halo > 0 { writes.trimmed(0) } else { writes },
            writes.partial_sectors(untrimmed_bytes),
        );
        effort.sweep(|blocks| patch(tensor, problem, &tile, order, blocks), untrimmed_bytes);
        effort
    }
}

/// The part of the tensor that so many blocks in a row cover.
fn patch<'a>(
    tensor: &'a Tensor,
    problem: &Problem,
    tile: &Tiling,
    order: Order,
    blocks: f32,
) -> BoxShape<'a> {
    let (rows, cols) = (problem.rows as f32, problem.cols as f32);
    let (tile_rows, tile_cols) = (rows.min(tile.rows as f32), cols.min(tile.cols as f32));
    let cells = blocks.round() * tile_rows * tile_cols * tile.matrices as f32;
    let (rows, cols) = match order {
        Order::Down { bands } => {
            let rows = (cells / tile_cols).min((rows / bands as f32).max(tile_rows));
            (rows, ((cells / rows / tile_cols).round() * tile_cols).min(cols))
        }
        Order::Across { bands } => {
            let cols = (cells / tile_rows).min((cols / bands as f32).max(tile_cols));
            (((cells / cols / tile_rows).round() * tile_rows).min(rows), cols)
        }
    };
    let matrix = BoxShape::new(tensor).covering(Destination, rows).covering(Source, cols);
    matrix.covering(Destination, (cells / rows / cols).floor().max(1.0))
}
