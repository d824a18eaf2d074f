// Rows start anywhere, yet every access is still an aligned vector. This is episode 07, for any
// element of 4 bytes or more. ragged_tile.cuh shows the way in, and this picture the way out.
//
// Two blocks that each write half of a sector are slow. So for each row of the output, a block
// moves its WINDOW back to the start of a sector. With floats, a sector has 8 elements. Say that
// the tile has the rows 64 to 127, and that one output row has its element 64 at place 3 of a
// sector. Then the block writes the elements 61 to 124 of it, and leaves 125 to 127 to the next:
//
//     the output row    | 61 62 63 64 65 66 67 68 | 69 ... 124 | 125 126 127 128 ...
//     the tile                     64 ---------------------------------- 127
//     the window          61 ----------------------------- 124
//
// So the block needs up to 7 rows above its tile as well. Those are its HALO.

#include "edges.cuh"
#include "ragged_tile.cuh"
#include "rows.cuh"

// The tile's row `row` is row `HALO + row` of `staged`, so the halo's rows have negative numbers.
template <typename T, int THREADS, int ROWS, int COLS>
struct TileWithHalo {
  static constexpr int V = PER_VECTOR<T>;
  static constexpr int HALO = PER_SECTOR<T>;
  using Staged = RaggedTile<T, HALO + ROWS, COLS>;

  // A row takes one vector more than an aligned row would. A group of that many lanes fetches it.
  static constexpr int VECTORS_ACROSS = COLS / V + (V > 1);
  static constexpr int ROWS_PER_TURN = THREADS / VECTORS_ACROSS / V * V;
  static constexpr int LOADS = (HALO + ROWS + ROWS_PER_TURN - 1) / ROWS_PER_TURN;

  Staged staged;

  // Copies the rows from `first_row` to before `tile.rows`. A thread fetches the same vector of
  // each row that it visits, from `top_row` down.
  __device__ void fill(const T* in, i64 extent, EvenRows starts, int first_row, Tile tile) {
    if (threadIdx.x >= ROWS_PER_TURN * VECTORS_ACROSS) return;  // too few are left for a group

    int top_row = Staged::template row_of_group<ROWS_PER_TURN>(threadIdx.x / VECTORS_ACROSS) - HALO;
    int along = threadIdx.x % VECTORS_ACROSS * V;
    auto locate = [&](int turn) {
      int rows_on = turn * ROWS_PER_TURN, row = top_row + rows_on;
      // Rows that are a multiple of V apart start at the same place in a vector.
      int col = along - misalignment(in, starts[top_row], V);  // of the vector's first element
      bool wanted = col < tile.cols && first_row <= row && row < tile.rows;
      return Fetch<T>{wanted, in + starts.below(top_row, rows_on) + col,
                      Staged::place(HALO + top_row, col) + Staged::distance(rows_on)};
    };
    bool all_inside = are_inside(in, extent, starts[first_row], starts[tile.rows - 1] + tile.cols);
    auto put = [&](int place, Vector<T> vector) { staged.write_row(place, vector); };
    fetch_vectors<LOADS, TWO_LINES>(in, extent, all_inside, locate, put);
  }

  // Writes each column's window.
  __device__ void drain(T* out, EvenRows starts, int first_row, Tile tile) {
    constexpr int TEAM = Staged::TEAM;
#pragma unroll 1
    for (u32 team = threadIdx.x / TEAM; team < COLS; team += THREADS / TEAM) {
      int col = Staged::column_of_team(team);
      if (col >= tile.cols) continue;
      T* out_row = out + starts[col];
      int window = -misalignment(out_row, 0, PER_SECTOR<T>);  // its first row: -3 in the picture
      int row = window + threadIdx.x % TEAM * V;
#pragma unroll
      for (int rows_on = 0; rows_on < ROWS; rows_on += TEAM * V)
        store_within(out_row, row + rows_on, first_row, tile.rows,
                     staged.read_column(HALO + row, col, rows_on));
    }
  }
};

template <typename T, int THREADS, int ROWS, int COLS>
__device__ void ragged(T* out, const T* in, const Job& job) {
  __shared__ TileWithHalo<T, THREADS, ROWS, COLS> staged;
  Tile tile = find_tile(job);
  auto starts = find_rows(job, tile);
  int first_row = tile.row == 0 ? 0 : -int(job.halo);  // a matrix has nothing above its top

  staged.fill(in, job.in_extent, starts.in, first_row, tile);
  __syncthreads();  // a thread drains what others filled
  staged.drain(out, starts.out, first_row, tile);
}

// Matrices of 1- and 2-byte elements go to shifted.cu.
// name, kernel, job, element, threads, registers, rows, columns
ENTRY(ragged_4, ragged, Job, u32, 512, 32, 64, 64)
ENTRY(ragged_8, ragged, Job, u64, 512, 32, 64, 32)
ENTRY(ragged_16, ragged, Job, uint4, 512, 32, 32, 32)
