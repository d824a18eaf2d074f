// What the host tells a kernel about a batch of matrices, and which tile falls to which block.
// `src/plan/job.rs` holds the same structs. Every size is in elements.
//
// In all kernels, `row` and `col` name a place in the INPUT. The output's row number `col` holds
// the input's column `col`, so `row` runs along a row of the output.
#pragma once

#include "basics.cuh"

struct Spacing {
  i64 pitch;   // from one row to the next
  i64 stride;  // from one matrix to the next

  __device__ i64 offset(i64 matrix, i64 row, i64 col) const {
    return matrix * stride + row * pitch + col;
  }
};

struct Job {
  static constexpr bool TAKES_TURN = false;  // see `take_turn` in basics.cuh

  i64 batch, rows, cols;
  Spacing in, out;
  i64 in_extent;  // from the input's first element to just past its last

  i64 tile_matrices;  // 1, unless a block takes several whole matrices
  Divisor tile_rows, tile_cols;
  Divisor tiles_per_walk, walks_per_matrix;  // see `find_tile`
  u32 walks_down;                            // 1 for down the input, 0 for across it

  u32 halo;               // how many rows above its tile a block may need; see ragged.cu
  Divisor ribbon_pitch;   // see ribbon.cuh
  Divisor strip_vectors;  // see skinny.cu
  u32 shares_lines;       // 1 if neighbouring tiles share pairs of lines of the input
  u32 padding;            // so that the host leaves no byte undefined
};

// A block's share of the input.
struct Tile {
  i64 matrix, row, col;      // where it starts
  int matrices, rows, cols;  // its size, less what would lie outside the matrices
};

// Blocks start in the order of their numbers, so that order decides what DRAM sees. A WALK is a
// line of tiles that consecutive blocks take. The host may cut the walks short, into BANDS, so that
// neighbouring walks come sooner after each other. With 4 x 3 tiles, the blocks come in this order:
//
//     walks down        down, in 2 bands     walks across
//     0  4   8            0  2   4            0   1   2
//     1  5   9            1  3   5            3   4   5
//     2  6  10            6  8  10            6   7   8
//     3  7  11            7  9  11            9  10  11
//
// `blockIdx.y` is the band. All the rest is in `blockIdx.x`, as only x can go past 65,535.
// In the middle picture, the tile marked 9 has y = 1 and x = 3. With 2 tiles to a walk, that is
// walk 1 and step 1 * 2 + 1 = 3: the tile in column 1 and row 3.
__device__ inline Tile find_tile(const Job& job) {
  int walk_in_batch = blockIdx.x / job.tiles_per_walk;
  u32 walk = walk_in_batch % job.walks_per_matrix;
  u32 step = blockIdx.y * job.tiles_per_walk.value + blockIdx.x % job.tiles_per_walk;

  Tile tile;
  tile.matrix = u32(walk_in_batch / job.walks_per_matrix) * job.tile_matrices;
  tile.row = u64(job.walks_down ? step : walk) * job.tile_rows.value;
  tile.col = u64(job.walks_down ? walk : step) * job.tile_cols.value;
  tile.matrices = min(job.batch - tile.matrix, job.tile_matrices);
  tile.rows = min(job.rows - tile.row, i64(job.tile_rows.value));
  tile.cols = min(job.cols - tile.col, i64(job.tile_cols.value));
  return tile;
}
