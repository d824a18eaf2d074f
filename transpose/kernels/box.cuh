// A BOX is the tile of a tensor: a range of indices along each axis. The host picks the ranges so
// that the box lies in long RUNS of neighbouring elements, both in the input and in the output.
// `src/plan/boxes/job.rs` holds the same structs.
//
// To turn an image [height][width][3] into [width][height][3], a box of 64 x 64 x 3 is
//
//     in the input:   64 runs of 192 cells, one for each y
//     in the output:  64 runs of 192 cells, one for each x
//
// All boxes have the same size, so no kernel needs a guard for the tensor's edges. Where the boxes
// do not divide an axis, the last one moves back until it fits. It then repeats a little of its
// neighbour's work, and writes the same values a second time:
//
//     an axis of 10, in boxes of 4      0 1 2 3 | 4 5 6 7 | 8 9
//                                                     6 7   8 9
//
// If the output's fastest axes are short, a whole number of them seldom makes a good run. So the
// host may FOLD them into one, as rows.cuh does, and cut that anywhere:
//
//     axes of 3 and 4, in boxes of 4    a0 a1 a2 b0 | b1 b2 c0 c1 | c2 d0 d1 d2
//
// Two blocks that each write a part of a sector are slow. So the host may let all boxes overlap by
// nearly a sector, along the axis that cuts the output's runs. A box then TRIMS its runs: it leaves
// out a sector that it has only a part of, because its neighbour has all of it.
#pragma once

#include "cast.cuh"

// An axis along which there are several boxes.
struct OuterAxis {
  Offsets step;   // in bytes, from one box to the next: 4 indices in the picture
  Offsets back;   // in bytes, by which the last box moves back: 2 indices in the picture
  Divisor boxes;  // 3 in the picture
  u32 padding;
};

// Where a run or a cell lies, counted from the box's corner.
struct Spot {
  i64 bytes;  // in the input or in the output
  u32 both;   // two numbers of 16 bits, so that one sum works out both

  __device__ u32 place() const { return both & 0xffff; }  // in shared memory, in bytes
  __device__ u32 count() const { return both >> 16; }     // `BoxJob` says what it counts
};

// Gives the spot of a run or a cell from its number. It is a sum of steps and jumps, as an offset
// is in direct.cu: a step for each number, and a jump whenever an axis comes to its end.
struct Numbering {
  struct Jump {
    i64 bytes;
    u32 both;
    u32 reciprocal;  // 2^32 / the numbers from one jump to the next, rounded up
  };

  i64 step_bytes;
  u32 step, first;
  int jump_count, padding;
  Jump jumps[15];

  __device__ Spot operator[](u32 number) const {
    Spot spot = {number * step_bytes, first + number * step};
#pragma unroll 1
    for (int jump = 0; jump < jump_count; jump++) {
      u32 times = __umulhi(number, jumps[jump].reciprocal);
      spot.bytes += times * jumps[jump].bytes;
      spot.both += times * jumps[jump].both;
    }
    return spot;
  }
};

// The addresses at which a box starts.
struct Corner {
  u64 in, out;
};

// How a box is loaded: a line at a time, a pair of lines at a time, or past L1.
enum Fetching : u32 { LINES, PAIRS, PAST_L1 };

struct BoxJob {
  static constexpr bool TAKES_TURN = true;  // see `take_turn` in basics.cuh

  // Which box a block takes.
  i64 in_first;   // in bytes, where the first box starts
  i64 in_extent;  // in elements, from the input's first to just past its last
  u32 outer_count, prepares_first;
  Divisor boxes_per_cut, cuts;     // see `cut`
  u32 rows_per_cut, last_cut_row;  // both 0, unless axes are folded
  Cast cast;

  // How it lies in shared memory. See stage.cuh.
  u32 in_run_count, in_run_bytes, loads;
  Divisor vectors_per_in_run;
  u32 lists_bytes, gap_shift;
  Divisor listed_cells;
  u32 place_per_list;
  Fetching fetching;

  // How it goes out. See slices.cuh.
  u32 out_run_count, out_run_cells, out_run_steps, stores, trims;
  Divisor vectors_per_out_run, team_distance, loose_per_run, cells_per_sector;
  u32 teams_log2, stagger_shift, stagger_mask, padding;
  u32 slices_cut_runs, sliced_extent, slice_extent, place_per_slice;
  i64 bytes_per_slice;

  Numbering in_runs;   // a spot's `count` is the number of its row
  Numbering cells;     // of one run of the output; the same
  Numbering out_runs;  // of the first slice; `count` is the index along the sliced axis
  OuterAxis outer[31];

  // The box's number along the axis that cuts the output's runs.
  __device__ u32 cut() const { return int(blockIdx.x) / boxes_per_cut % cuts; }

  __device__ bool folds() const { return rows_per_cut > 0; }

  // Where the box starts along the folded axes. `corner` leaves those out for the input.
  __device__ u32 first_row() const { return folds() ? min(cut() * rows_per_cut, last_cut_row) : 0; }

  __device__ Corner corner(const void* output, const void* input) const {
    Corner corner = {reinterpret_cast<u64>(input) + in_first, reinterpret_cast<u64>(output)};
    int box = blockIdx.x;
#pragma unroll 1
    for (int axis = 0; axis < outer_count; axis++) {
      const OuterAxis& along = outer[axis];
      u32 index = box % along.boxes;
      corner.in += index * along.step.in;
      corner.out += index * along.step.out;
      if (index == along.boxes.value - 1) {
        corner.in -= along.back.in;
        corner.out -= along.back.out;
      }
      box = box / along.boxes;
    }
    return corner;
  }
};
