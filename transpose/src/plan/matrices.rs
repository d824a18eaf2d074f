//! The launch of a kernel for matrices.

use super::divisor::{Divisor, MOST};
use super::job::{Job, Spacing};
use super::tiling::Tiling;
use super::{AnyJob, Kernel, Order, PAIR_BYTES, Plan};
use crate::Error;
use crate::problem::Problem;

impl Plan {
    /// A launch of a given kernel, which must suit the problem, in a given order.
    pub fn tiled(problem: &Problem, kernel: Kernel, order: Order) -> Result<Self, Error> {
        Self::tiled_as(problem, kernel, order, AnyJob::Matrices)
    }

    /// The same, for a kernel whose argument `complete` makes from the usual one.
    pub(super) fn tiled_as(
        problem: &Problem,
        kernel: Kernel,
        order: Order,
        complete: impl FnOnce(Job) -> AnyJob,
    ) -> Result<Self, Error> {
        let Problem { batch, rows, cols, src, dst, .. } = *problem;
        let tiling = Tiling::new(problem, kernel);
        let down = (rows + tiling.halo).div_ceil(tiling.rows);
        let across = cols.div_ceil(tiling.cols);
        // `kernels/in_place.cu` has a picture of how one triangle of tiles makes a grid.
        let (down, across) = if kernel.family.swaps_tiles() {
            (down + 1, across.div_ceil(2))
        } else {
            (down, across)
        };
        let (per_walk, walks, bands) = match order {
            Order::Down { bands } => (down.div_ceil(bands), across, bands),
            Order::Across { bands } => (across.div_ceil(bands), down, bands),
        };
        let blocks = per_walk.saturating_mul(walks).saturating_mul(batch.div_ceil(tiling.matrices));
        if blocks.max(down).max(across) > MOST {
            return Err(Error::Overflow);
        }

        let job = Job {
            batch: batch as i64,
            rows: rows as i64,
            cols: cols as i64,
            src: Spacing { pitch: src.pitch as i64, stride: src.stride as i64 },
            dst: Spacing { pitch: dst.pitch as i64, stride: dst.stride as i64 },
            src_extent: src.extent as i64,
            tile_matrices: tiling.matrices as i64,
            tile_rows: Divisor::new(tiling.rows),
            tile_cols: Divisor::new(tiling.cols),
            tiles_per_walk: Divisor::new(per_walk),
            walks_per_matrix: Divisor::new(walks),
            walks_down: matches!(order, Order::Down { .. }).into(),
            halo: tiling.halo as u32,
            ribbon_pitch: Divisor::new(tiling.ribbon_pitch),
            strip_vectors: Divisor::new(tiling.strip_vectors),
            shares_lines: (problem.misalignment(src, PAIR_BYTES) > 0).into(),
            padding: 0,
        };
        Ok(Self {
            kernel,
            grid: [blocks as u32, bands as u32, 1],
            threads: kernel.threads,
            shared_bytes: tiling.shared_bytes as u32,
            most_resident: None,
            dst_address: dst.address,
            src_address: src.address,
            job: complete(job),
        })
    }
}
