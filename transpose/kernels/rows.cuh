// Where each row of a tile starts, in the input and in the output. That is all that a tiled kernel
// must know about the buffers, so aligned.cu serves for matrices and for tensors.
#pragma once

#include "job.cuh"

// `in[row]` is the offset of the tile's element (row, 0) in the input.
// `out[col]` is the offset of the tile's element (0, col) in the output.
// `below(row, rows_on)` is `[row + rows_on]`, in a form that is quick when `rows_on` is a constant.
template <typename Rows>
struct RowStarts {
  Rows in, out;
};

// The rows of a matrix are all one pitch apart.
struct EvenRows {
  i64 first, pitch;

  __device__ i64 operator[](int row) const { return first + row * pitch; }
  __device__ i64 below(int row, int rows_on) const { return (*this)[row] + rows_on * pitch; }
};

// Only the other `find_rows`, below, needs the three sizes.
template <int THREADS = 0, int ROWS = 0, int COLS = 0>
__device__ RowStarts<EvenRows> find_rows(const Job& job, Tile tile) {
  return {{job.in.offset(tile.matrix, tile.row, tile.col), job.in.pitch},
          {job.out.offset(tile.matrix, tile.col, tile.row), job.out.pitch}};
}

// Many permutations are a transpose of matrices whose rows, or columns, each FOLD several axes into
// one. To turn a tensor [A][B][C][D] into [D][C][B][A]:
//
//     col = c * D + d    counts along the input's last two axes
//     row = b * A + a    counts along the output's last two axes
//
// Element (row, col + 1) then follows (row, col) in the input, and (row + 1, col) follows it in the
// output, just as in a transpose. Only the starts of the rows are no longer evenly spaced.
// Axes that are in neither group are folded into the number of the matrix.
struct Axis {
  Offsets stride;
  Divisor length;
  u32 padding;
};

struct FoldedJob : Job {
  static constexpr bool TAKES_TURN = true;  // see `take_turn` in basics.cuh

  // The axes of `row` come first, then those of `col`, then those of `matrix`.
  // In each group the fastest comes first.
  int row_axes_end, col_axes_end, axes_end, padding;
  Axis axes[32];

  // Splits `index` into an index along each of the axes from `first` to before `end`.
  __device__ Offsets unfold(int index, int first, int end) const {
    Offsets offsets = {0, 0};
#pragma unroll 1
    for (int axis = first; axis < end; axis++) {
      u32 along = index % axes[axis].length;
      offsets.in += along * axes[axis].stride.in;
      offsets.out += along * axes[axis].stride.out;
      index = index / axes[axis].length;
    }
    return offsets;
  }
};

struct ListedRows {
  const i64* starts;

  __device__ i64 operator[](int row) const { return starts[row]; }
  __device__ i64 below(int row, int rows_on) const { return starts[row + rows_on]; }
};

// Unfolding is slow, so the block does it once for each row, and lists the answers.
template <int THREADS, int ROWS, int COLS>
__device__ RowStarts<ListedRows> find_rows(const FoldedJob& job, Tile tile) {
  __shared__ i64 starts[ROWS + COLS];
#pragma unroll 1
  for (int entry = threadIdx.x; entry < ROWS + COLS; entry += THREADS) {
    Offsets matrix = job.unfold(tile.matrix, job.col_axes_end, job.axes_end);
    if (entry < ROWS) {
      starts[entry] = matrix.in + job.unfold(tile.row + entry, 0, job.row_axes_end).in + tile.col;
    } else {
      int col = tile.col + entry - ROWS;
      starts[entry] =
          matrix.out + job.unfold(col, job.row_axes_end, job.col_axes_end).out + tile.row;
    }
  }
  __syncthreads();  // a thread reads entries that others wrote
  take_turn();
  return {{starts}, {starts + ROWS}};
}
