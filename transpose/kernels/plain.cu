// Rows start anywhere, but the whole problem fits in L2. There a part of a sector costs little and
// every instruction counts, so the simplest tile is the fastest. It is episode 03's padded tile,
// which moves single elements, with several of them for each thread.

#include "rows.cuh"
#include "vector.cuh"

template <typename T, int THREADS, int ROWS, int COLS>
struct PlainTile {
  static constexpr int LOADS = ROWS * COLS / THREADS;

  T cells[ROWS][COLS + PER_WORD<T>];

  // Copies `rows` x `cols` of the input. Row `row` is at `in + starts[row]`.
  __device__ void fill(const T* in, EvenRows starts, int rows, int cols) {
    constexpr int ROWS_PER_TURN = THREADS / COLS;
    int first_row = threadIdx.x / COLS, col = threadIdx.x % COLS;
    T held[LOADS] = {};
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      int rows_on = turn * ROWS_PER_TURN;
      if (first_row + rows_on < rows && col < cols)
        held[turn] = in[starts.below(first_row, rows_on) + col];
    }
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++)
      cells[first_row + turn * ROWS_PER_TURN][col] = held[turn];
  }

  // Writes the transpose. Column `col` goes to `out + starts[col]`.
  __device__ void drain(T* out, EvenRows starts, int rows, int cols) {
    constexpr int COLS_PER_TURN = THREADS / ROWS;
    int first_col = threadIdx.x / ROWS, row = threadIdx.x % ROWS;
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      int cols_on = turn * COLS_PER_TURN, col = first_col + cols_on;
      if (row < rows && col < cols) out[starts.below(first_col, cols_on) + row] = cells[row][col];
    }
  }
};

template <typename T, int THREADS, int ROWS, int COLS>
__device__ void plain(T* out, const T* in, const Job& job) {
  __shared__ PlainTile<T, THREADS, ROWS, COLS> staged;
  Tile tile = find_tile(job);
  auto starts = find_rows(job, tile);

  staged.fill(in, starts.in, tile.rows, tile.cols);
  __syncthreads();  // a thread drains what others filled
  staged.drain(out, starts.out, tile.rows, tile.cols);
}

// name, kernel, job, element, threads, registers, rows, columns
ENTRY(plain_1, plain, Job, u8, 256, 32, 64, 64)
ENTRY(plain_2, plain, Job, u16, 256, 32, 64, 32)
ENTRY(plain_4, plain, Job, u32, 256, 40, 64, 64)
ENTRY(plain_8, plain, Job, u64, 256, 40, 64, 32)
