// A tile in shared memory that takes a vector at any column and gives one from any row. It is for
// matrices whose rows start anywhere. V is the number of elements in a vector: 4 for floats.
//
//              margin |     the tile     | margin
//     row 0           |[a b c d][e f g h]|            This row starts on a vector's boundary.
//     row 1        [. |a b c][d e f g][h | . . .]     This one starts 1 element past a boundary,
//     row 2      [. . |a b][c d e f][g h | . .]       and this one 2. What their vectors bring too
//                                                     much falls into the margins.
#pragma once

#include "vector.cuh"

template <typename T, int ROWS, int COLS>
struct RaggedTile {
  static_assert(PER_WORD<T> == 1, "smaller elements have the tile in shifted_tile.cuh");
  static constexpr int V = PER_VECTOR<T>;
  static constexpr int MARGIN = V > 1 ? V : 0;

  // Neighbouring lanes write neighbouring rows, but read rows that are V apart. A word of padding
  // after each row, and another after every V rows, spreads both over the banks.
  static constexpr int PITCH = MARGIN + COLS + MARGIN + 1;
  static constexpr int GAP = V > 1 ? 1 : 0;

  alignas(VECTOR_BYTES) T cells[ROWS * PITCH + ROWS / V * GAP];

  // `col` is negative in the left margin.
  __device__ static int place(u32 row, int col) {
    return row * PITCH + row / V * GAP + MARGIN + col;
  }

  // From any place to the one `rows_on` rows below it, for a multiple of V.
  __device__ static int distance(int rows_on) { return rows_on * PITCH + rows_on / V * GAP; }

  // The tile is filled ROWS_PER_TURN rows at a time, by one group of lanes for each row. Groups
  // that are neighbours take rows that are V apart, which lie in different banks.
  template <int ROWS_PER_TURN>
  __device__ static int row_of_group(u32 group) {
    static_assert(ROWS_PER_TURN % V == 0);
    return group % (ROWS_PER_TURN / V) * V + group / (ROWS_PER_TURN / V);
  }

  // Writes a vector along a row, from `place` on.
  __device__ void write_row(int place, Vector<T> vector) { vector.write_words(cells + place); }

  // Reads V elements down a column, from `rows_on` rows below (row, col). `rows_on` is a multiple
  // of V, so the V rows cross a gap at the same point whatever it is, and that is worked out once.
  __device__ Vector<T> read_column(u32 row, int col, int rows_on) const {
    const T* before_gap = cells + place(row, col);
    int rows_before_gap = V - row % V;
    Word<T> elements[V];
#pragma unroll
    for (int down = 0; down < V; down++) {
      const T* top = down < rows_before_gap ? before_gap : before_gap + GAP;
      elements[down] = top[down * PITCH + distance(rows_on)];
    }
    return pack<T>(elements);
  }

  // The tile is written out by teams of 8 lanes, a column to a team. The four teams of a warp take
  // columns that are a sector apart: for floats, 0, 8, 16 and 24. In the output those start at the
  // same place in a sector, so the teams read the same rows, in different banks.
  static constexpr int TEAM = 8;

  __device__ static int column_of_team(u32 team) {
    constexpr int SECTORS_ACROSS = COLS / PER_SECTOR<T>;
    return team % SECTORS_ACROSS * PER_SECTOR<T> + team / SECTORS_ACROSS;
  }
};
