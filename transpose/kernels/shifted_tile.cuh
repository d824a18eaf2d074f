// A tile for small elements whose rows start anywhere. ragged_tile.cuh puts each element in its
// proper column on the way in, which for bytes would be much work. This tile takes each vector just
// as it lies, by an asynchronous copy. So each row is SHIFTED by where in a vector it starts.
// V is the number of elements in a vector: 4 in this picture, and 16 for bytes.
//
//     row 0    [a b c d][e f g h][. . . .]      shift 0
//     row 1    [. a b c][d e f g][h . . .]      shift 1
//     row 2    [. . a b][c d e f][g h . .]      shift 2
//     row 3    [. . . a][b c d e][f g h .]      shift 3
//     row 4    [a b c d][e f g h][. . . .]      shift 0: rows that are V apart are shifted alike
//
// A column is now a staircase, and it takes a while to work out its V places. But the staircase is
// the same further right, and V rows further down. So a thread works it out only once.
#pragma once

#include "async_copy.cuh"
#include "rows.cuh"
#include "vector.cuh"

// `shifts[row]` is the shift of that row.
template <typename T>
struct Shifts {
  u32 first, pitch;

  __device__ Shifts(const T* in, EvenRows starts)
      : first(misalignment(in, starts.first, PER_VECTOR<T>)), pitch(starts.pitch) {}

  __device__ int operator[](int row) const { return (first + row * pitch) % PER_VECTOR<T>; }
};

// The places of the V elements that make one vector of the output.
template <typename T>
struct Staircase {
  int places[PER_VECTOR<T>];
  u32 stagger;  // see `unstaggered` in vector.cuh
};

// It has the rows from -HALO to before ROWS, each of LENGTH elements.
template <typename T, int HALO, int ROWS, int LENGTH>
struct ShiftedTile {
  static constexpr int V = PER_VECTOR<T>;
  static constexpr int WORDS = Vector<T>::WORDS;
  static constexpr int VECTORS_ACROSS = LENGTH / V + 1;

  // Neighbouring lanes read rows that are V apart. One vector of padding after every V rows puts
  // eight such lanes in different banks.
  __host__ __device__ static constexpr int distance(u32 rows) {
    return rows * VECTORS_ACROSS * V + rows / V * V;
  }

  alignas(VECTOR_BYTES) T cells[distance(HALO + ROWS)];

  __device__ static int place(Shifts<T> shifts, int row, int col) {
    return distance(HALO + row) + shifts[row] + col;
  }

  __device__ uint4* vector_at(int place) { return reinterpret_cast<uint4*>(cells + place); }

  // The tile is written out by teams of 8 lanes, a column to a team. The four teams of a warp take
  // columns that are a word apart: for bytes, 0, 4, 8 and 12.
  static constexpr int TEAM = 8;

  __device__ static int column_of_team(u32 team) {
    return team / V * V + team % WORDS * PER_WORD<T> + team % V / WORDS;
  }

  // The four teams start in different rows, since their output rows start at different places in
  // a sector. That could bring them to the same banks, and this stagger undoes it.
  __device__ static u32 stagger(u32 out_pitch) { return threadIdx.x / TEAM * out_pitch % WORDS; }

  // The staircase for V elements of an output row. `locate(index)` gives the place of each.
  template <typename Locate>
  __device__ static Staircase<T> staircase(u32 stagger, Locate locate) {
    Staircase<T> stairs;
    stairs.stagger = stagger;
#pragma unroll
    for (int index = 0; index < V; index++) {
      stairs.places[index] = locate(index ^ stagger * PER_WORD<T>);
      // Keeps the compiler from putting this work off until the tile has arrived.
      asm volatile("" : "+r"(stairs.places[index]));
    }
    return stairs;
  }

  // Reads the staircase that lies `rows_on` rows below this one and `cols_on` to its right.
  // `rows_on` is a multiple of V.
  __device__ Vector<T> read(const Staircase<T>& stairs, int rows_on, int cols_on) const {
    Word<T> elements[V];
#pragma unroll
    for (int index = 0; index < V; index++)
      elements[index] = (cells + stairs.places[index])[distance(rows_on) + cols_on];
    return unstaggered(pack<T>(elements), stairs.stagger);
  }
};
