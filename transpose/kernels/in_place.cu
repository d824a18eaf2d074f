// A square matrix, turned where it lies. A block holds a tile and its mirror image across the
// diagonal, and writes each over the other. No block reads what another writes.
//
// So only the tiles of one triangle need a block. But a grid is a rectangle, and even a block with
// nothing to do takes time. So the triangle's right half is turned round and put on top:
//
//     the matrix      the grid
//     a . . .           j i
//     b c . .           a f
//     d e f .           b c
//     g h i j           d e
//                       g h

#include "aligned_tile.cuh"
#include "exact_tile.cuh"
#include "rows.cuh"

// One of the two tiles of a block. `rows` is 0 if the thread has nothing to move.
struct Swap {
  EvenRows here, mirror;
  int rows, cols;
};

// The first half of the block's threads move the lower tile, and the second half the upper.
template <int THREADS>
__device__ bool has_upper_tile() {
  return threadIdx.x >= THREADS / 2;
}

template <int THREADS, int SIDE>
__device__ Swap find_swap(const Job& job) {
  Tile in_grid = find_tile(job);
  int side = job.rows, last = u32(side - 1) / SIDE * SIDE;  // where the last tile starts
  bool is_on_top = in_grid.row <= in_grid.col;
  int row = is_on_top ? last - in_grid.row : in_grid.row - SIDE;
  int col = is_on_top ? last - in_grid.col : in_grid.col;

  // The grid may be wider than half the matrix. And a tile on the diagonal is its own mirror image.
  bool is_upper = has_upper_tile<THREADS>();
  bool is_spare = is_on_top != (2 * col > last) || (is_upper && row == col);
  int top = is_upper ? col : row, left = is_upper ? row : col;
  return {{job.out.offset(in_grid.matrix, top, left), job.out.pitch},
          {job.out.offset(in_grid.matrix, left, top), job.out.pitch},
          is_spare ? 0 : min(side - top, SIDE),
          min(side - left, SIDE)};
}

extern __shared__ uint4 two_tiles[];

template <typename T, int THREADS, int SIDE>
__device__ void swap_aligned(T* matrices, const T*, const Job& job) {
  using Staged = AlignedTile<T, THREADS / 2, SIDE, SIDE>;
  Staged& staged = reinterpret_cast<Staged*>(two_tiles)[has_upper_tile<THREADS>()];
  Swap swap = find_swap<THREADS, SIDE>(job);

  staged.fill(matrices, swap.here, swap.rows, swap.cols);
  __syncthreads();  // both tiles are read before either is overwritten
  staged.drain(matrices, swap.mirror, swap.rows, swap.cols);
}

template <typename T, int THREADS, int SIDE, bool HOLDS_LINES = false>
__device__ void swap_ragged(T* matrices, const T*, const Job& job) {
  using Staged = ExactTile<T, THREADS / 2, SIDE, HOLDS_LINES>;
  Staged& staged = reinterpret_cast<Staged*>(two_tiles)[has_upper_tile<THREADS>()];
  Swap swap = find_swap<THREADS, SIDE>(job);
  auto move = [&](int rows, int cols) {
    staged.start_filling(matrices, swap.here, rows, cols);
    staged.drain(matrices, swap.mirror, Shifts<T>(matrices, swap.here), rows, cols);
  };

  // Given constant sizes, the compiler drops most checks. For bytes that is worth a second copy of
  // the code. The barrier is in both copies, so the whole block must take the same one.
  bool is_on_diagonal = swap.here.first == swap.mirror.first;
  if (sizeof(T) == 1 && swap.rows == SIDE && swap.cols == SIDE && !is_on_diagonal)
    move(SIDE, SIDE);
  else
    move(swap.rows, swap.cols);
}

// For matrices that do not fit in L2: see held_lines.cuh. Elements of 8 bytes are faster without.
template <typename T, int THREADS, int SIDE>
__device__ void swap_held(T* matrices, const T* in, const Job& job) {
  swap_ragged<T, THREADS, SIDE, true>(matrices, in, job);
}

// name, kernel, job, element, threads, registers, side
ENTRY(swap_aligned_1, swap_aligned, Job, u8, 512, 32, 128)
ENTRY(swap_aligned_2, swap_aligned, Job, u16, 256, 32, 64)
ENTRY(swap_aligned_4, swap_aligned, Job, u32, 512, 32, 64)
ENTRY(swap_aligned_8, swap_aligned, Job, u64, 256, 40, 32)
ENTRY(swap_aligned_16, swap_aligned, Job, uint4, 512, 32, 32)

ENTRY(swap_aligned_large_1, swap_aligned, Job, u8, 1024, 64, 256)
ENTRY(swap_aligned_large_2, swap_aligned, Job, u16, 512, 64, 128)

ENTRY(swap_ragged_1, swap_ragged, Job, u8, 512, 64, 128)
ENTRY(swap_ragged_2, swap_ragged, Job, u16, 256, 48, 64)
ENTRY(swap_ragged_4, swap_ragged, Job, u32, 256, 64, 64)
ENTRY(swap_ragged_8, swap_ragged, Job, u64, 256, 48, 32)

ENTRY(swap_ragged_large_1, swap_held, Job, u8, 1024, 64, 256)
ENTRY(swap_ragged_large_2, swap_held, Job, u16, 512, 64, 128)
ENTRY(swap_ragged_large_4, swap_held, Job, u32, 1024, 64, 128)
ENTRY(swap_ragged_large_8, swap_ragged, Job, u64, 512, 64, 64)
