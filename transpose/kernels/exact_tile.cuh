// A square tile whose rows start anywhere, and which touches nothing outside itself, not even with
// a load. In place that matters, because other blocks are writing its neighbours.
//
// So each row moves in three parts. V is the number of elements in a vector: 4 for floats.
//
//       a b c | d e f g | h i j k | l         (| is a multiple of 16 bytes)
//       head    whole vectors       tail
//
// The head and the tail are the row's LOOSE elements. A full row has V of them, or none, and V
// neighbouring lanes move one each: here a, b, c and l.
//
// On the way out the cuts are at sectors instead, so that only loose elements write parts of one.
#pragma once

#include "held_lines.cuh"
#include "shifted_tile.cuh"

// A row of `length` elements, cut at the multiples of UNIT elements in memory.
template <int UNIT>
struct CutRow {
  int head, tail;  // where the head ends, and where the tail starts

  template <typename T>
  __device__ CutRow(const T* row, int length)
      : head(u32(-misalignment(row, 0, UNIT)) % UNIT),
        tail(head + u32(max(length - head, 0)) / UNIT * UNIT) {}

  // The place of loose element number `index`. If there is none, it is past the row's end.
  __device__ int loose(int index) const { return index < head ? index : tail + index - head; }
};

template <typename T, int THREADS, int SIDE, bool HOLDS_LINES>
struct ExactTile {
  using Staged = ShiftedTile<T, 0, SIDE, SIDE>;
  static constexpr int V = PER_VECTOR<T>;
  static constexpr int SECTOR = PER_SECTOR<T>;

  Staged staged;

  // A block has THREADS threads for each of its two tiles.
  __device__ static u32 thread() { return threadIdx.x % THREADS; }

  __device__ static void start_vector(uint4* to, const T* from) {
    HOLDS_LINES ? start_copy_and_hold(to, from) : start_copy<TWO_LINES>(to, from);
  }

  __device__ static void store_vector(T* to, Vector<T> vector) {
    HOLDS_LINES ? store_and_release(to, vector) : store(to, vector);
  }

  // Starts to copy `rows` x `cols` of the input. Row `row` is at `in + starts[row]`.
  // All the rows that a thread visits are a multiple of V apart, so they are all cut alike.
  __device__ void start_filling(const T* in, EvenRows starts, int rows, int cols) {
    constexpr int VECTORS_ACROSS = SIDE / V, ROWS_APART = THREADS / VECTORS_ACROSS;
    static_assert(ROWS_APART % V == 0 && SIDE % ROWS_APART == 0);
    int row = thread() / VECTORS_ACROSS;
    CutRow<V> cut(in + starts[row], cols);
    int col = cut.head + thread() % VECTORS_ACROSS * V;
    int top = Staged::place(Shifts<T>(in, starts), row, col);
    if (col < cut.tail) {
#pragma unroll
      for (int rows_on = 0; rows_on < SIDE; rows_on += ROWS_APART)
        if (row + rows_on < rows)
          start_vector(staged.vector_at(top + Staged::distance(rows_on)),
                       in + starts.below(row, rows_on) + col);
    }
    fill_loose(in, starts, rows, cols, thread() % V);
    // A row that the matrix's edge cuts short can have almost twice as many loose elements.
    if (cols < SIDE) fill_loose(in, starts, rows, cols, V + thread() % V);
  }

  // Copies loose element number `index` of each row that the thread visits.
  __device__ void fill_loose(const T* in, EvenRows starts, int rows, int cols, int index) {
    constexpr int ROWS_APART = THREADS / V, LOADS = (SIDE + ROWS_APART - 1) / ROWS_APART;
    static_assert(ROWS_APART % V == 0);
    int row = thread() / V;
    int col = CutRow<V>(in + starts[row], cols).loose(index);
    int top = Staged::place(Shifts<T>(in, starts), row, col);
    if (col >= cols) return;

    T held[LOADS];
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++)
      if (row + turn * ROWS_APART < rows)
        held[turn] = in[starts.below(row, turn * ROWS_APART) + col];
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++)
      if (row + turn * ROWS_APART < rows)
        staged.cells[top + Staged::distance(turn * ROWS_APART)] = held[turn];
  }

  // Waits for the tile, and writes its transpose. Column `col` goes to `out + starts[col]`.
  // Columns that are a multiple of SECTOR apart are cut alike.
  __device__ void drain(T* out, EvenRows starts, Shifts<T> shifts, int rows, int cols) {
    constexpr int TEAM = Staged::TEAM, COLS_APART = THREADS / TEAM;
    static_assert(COLS_APART % SECTOR == 0);
    int col = Staged::column_of_team(thread() / TEAM);
    CutRow<SECTOR> cut(out + starts[col], rows);
    int row = cut.head + thread() % TEAM * V;
    auto locate = [&](int down) { return Staged::place(shifts, row + down, col); };
    Staircase<T> stairs = Staged::staircase(Staged::stagger(starts.pitch), locate);

    wait_for_copies();
    __syncthreads();  // both tiles are read before either is overwritten
    drain_loose(out, starts, shifts, rows, cols, thread() % SECTOR);
    if (rows < SIDE) drain_loose(out, starts, shifts, rows, cols, SECTOR + thread() % SECTOR);
#pragma unroll
    for (int cols_on = 0; cols_on < SIDE; cols_on += COLS_APART)
#pragma unroll
      for (int rows_on = 0; rows_on < SIDE; rows_on += TEAM * V)
        if (col + cols_on < cols && row + rows_on < cut.tail)
          store_vector(out + starts.below(col, cols_on) + row + rows_on,
                       staged.read(stairs, rows_on, cols_on));
  }

  // Writes loose element number `index` of each column that the thread visits. A group of SECTOR
  // lanes takes a column.
  __device__ void drain_loose(T* out, EvenRows starts, Shifts<T> shifts, int rows, int cols,
                              int index) {
    constexpr int GROUPS = THREADS / SECTOR;
    constexpr int COLS_APART = GROUPS > SECTOR ? GROUPS : SECTOR;
#pragma unroll 1
    for (int col = thread() / SECTOR; col < COLS_APART; col += GROUPS) {
      int row = CutRow<SECTOR>(out + starts[col], rows).loose(index);
      if (row >= rows) continue;
      const T* from = staged.cells + Staged::place(shifts, row, col);
#pragma unroll
      for (int cols_on = 0; cols_on < SIDE; cols_on += COLS_APART)
        if (col + cols_on < cols) out[starts.below(col, cols_on) + row] = from[cols_on];
    }
  }
};
