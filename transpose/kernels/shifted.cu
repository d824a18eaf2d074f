// ragged.cu once more, with the same windows and halo, for elements of 1 and 2 bytes. Its tile is
// the one in shifted_tile.cuh, which needs far fewer instructions for them.

#include "edges.cuh"
#include "shifted_tile.cuh"

template <typename T, int THREADS, int ROWS, int COLS>
struct ShiftedTileWithHalo {
  static constexpr int V = PER_VECTOR<T>, SECTOR = PER_SECTOR<T>;
  static constexpr int HALO = SECTOR;
  using Staged = ShiftedTile<T, HALO, ROWS, COLS>;
  static constexpr int TEAM = Staged::TEAM, COLS_AT_ONCE = THREADS / TEAM;

  Staged staged;

  // Starts to copy the rows from `first_row` to before `tile.rows`. A thread copies the same vector
  // of each row that it visits, from `top_row` down. Those rows are shifted alike.
  __device__ void start_filling(const T* in, i64 extent, EvenRows starts, int first_row,
                                Tile tile) {
    constexpr int ROWS_APART = THREADS / Staged::VECTORS_ACROSS / V * V;
    static_assert(ROWS_APART > 0);
    Shifts<T> shifts(in, starts);
    int top_row = int(threadIdx.x / Staged::VECTORS_ACROSS) - HALO;
    int col = threadIdx.x % Staged::VECTORS_ACROSS * V - shifts[top_row];
    if (HALO + top_row >= ROWS_APART || col >= tile.cols) return;

    const T* from = in + starts[top_row] + col;
    int top = Staged::place(shifts, top_row, col);
    auto copy = [&](int rows_on, bool all_inside) {
      bool is_too_high = rows_on < HALO && rows_on < first_row - top_row;
      bool wanted = !is_too_high && rows_on < tile.rows - top_row;
      uint4* to = staged.vector_at(top + Staged::distance(rows_on));
      if (wanted && (all_inside || is_inside(from, in, extent)))
        start_copy<TWO_LINES>(to, from);
      else if (wanted)
        *to = load_part(from, in, extent).bits;
      from += ROWS_APART * starts.pitch;
    };
    if (are_inside(in, extent, starts[first_row], starts[tile.rows - 1] + tile.cols)) {
#pragma unroll
      for (int rows_on = 0; rows_on < HALO + ROWS; rows_on += ROWS_APART) copy(rows_on, true);
    } else {
#pragma unroll 1
      for (int rows_on = 0; rows_on < HALO + ROWS; rows_on += ROWS_APART) copy(rows_on, false);
    }
  }

  // Waits for the tile, and writes each column's window.
  template <Keep KEEP>
  __device__ void drain(T* out, EvenRows starts, Shifts<T> shifts, int first_row, Tile tile) {
    // Columns that are a multiple of SECTOR apart have the same window, and so the same staircase.
    constexpr int COLS_APART = COLS_AT_ONCE > SECTOR ? COLS_AT_ONCE : SECTOR;
#pragma unroll
    for (int first_team = 0; first_team < COLS_APART; first_team += COLS_AT_ONCE) {
      int col = Staged::column_of_team(first_team + threadIdx.x / TEAM);
      int row = threadIdx.x % TEAM * V - misalignment(out, starts[col], SECTOR);
      Staircase<T> stairs = Staged::staircase(Staged::stagger(starts.pitch), [&](int index) {
        return Staged::place(shifts, row + index, col);
      });
      if (first_team == 0) {
        wait_for_copies();
        __syncthreads();  // a thread drains what others filled
      }
#pragma unroll
      for (int cols_on = 0; cols_on < COLS; cols_on += COLS_APART) {
        if (col + cols_on >= tile.cols) break;
#pragma unroll
        for (int rows_on = 0; rows_on < ROWS; rows_on += TEAM * V)
          store_within<KEEP>(out + starts.below(col, cols_on), row + rows_on, first_row, tile.rows,
                             staged.read(stairs, rows_on, cols_on));
      }
    }
  }
};

template <typename T, int THREADS, int ROWS, int COLS, Keep KEEP>
__device__ void shifted(T* out, const T* in, const Job& job) {
  __shared__ ShiftedTileWithHalo<T, THREADS, ROWS, COLS> staged;
  Tile tile = find_tile(job);
  EvenRows from = {job.in.offset(tile.matrix, tile.row, tile.col), job.in.pitch};
  EvenRows to = {job.out.offset(tile.matrix, tile.col, tile.row), job.out.pitch};
  int first_row = tile.row == 0 ? 0 : -int(job.halo);  // a matrix has nothing above its top

  staged.start_filling(in, job.in_extent, from, first_row, tile);
  staged.template drain<KEEP>(out, to, Shifts<T>(in, from), first_row, tile);
}

// name, kernel, job, element, threads, registers, rows, columns, how L2 keeps the output
ENTRY(shifted_1, shifted, Job, u8, 256, 64, 256, 128, DROP_FIRST)
ENTRY(shifted_2, shifted, Job, u16, 256, 48, 128, 96, DROP_FIRST)

ENTRY(shifted_cached_1, shifted, Job, u8, 256, 48, 128, 128, AS_USUAL)
ENTRY(shifted_cached_2, shifted, Job, u16, 256, 40, 128, 64, AS_USUAL)
