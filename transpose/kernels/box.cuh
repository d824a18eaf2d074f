// A BOX is the tile of a tensor: a range of indices along each axis. The host picks the ranges so
// that the box lies in long RUNS of neighbouring elements, both in the input and in the output.
// `src/plan/boxes/job.rs` holds the same structs. Sizes are in elements, unless they say bytes.
//
// To turn an image [height][width][3] into [width][height][3], a box of 64 x 64 x 3 is
//
//     in the input:   64 runs of 192, one for each y
//     in the output:  64 runs of 192, one for each x
//
// All boxes have the same size, so no kernel needs a guard for the tensor's edges. Where the boxes
// do not divide an axis, the last one moves back until it fits. It then repeats a little of its
// neighbour's work, and writes the same values a second time:
//
//     an axis of 10, in boxes of 4      0 1 2 3 | 4 5 6 7 | 8 9
//                                                     6 7   8 9
//
// Two blocks that each write a part of a sector are slow. So the host may let all boxes overlap by
// a sector, along the axis that cuts the output's runs. A box then TRIMS its runs: it leaves out a
// sector that it has only a part of, because its neighbour has all of it.
#pragma once

#include "cast.cuh"

// An axis along which there are several boxes.
struct OuterAxis {
  Offsets stride;  // below 0 in the input, if that is read backwards
  i64 last_start;  // the index at which the last box starts: 6 in the picture
  Divisor boxes;   // 3 in the picture
  u32 step;        // from one box to the next: 4 in the picture
};

// An axis within a box that leads from run to run.
struct InnerAxis {
  i64 stride_bytes;
  Divisor extent;
  u32 place_step;  // see `find_places` in places.cuh
};

// How a box lies in one of the buffers.
struct Runs {
  int count, length;
  Divisor vectors_per_run;  // with room for a run that starts inside a vector
  int axis_count;
  InnerAxis axes[16];  // the fastest first
};

// One term of the sum in `find_places`, in places.cuh.
struct Jump {
  u32 reciprocal;  // 2^32 / period, rounded up
  u32 distance;
};

// Where a box lies.
struct Corner {
  u64 in, out;    // the addresses at which it starts
  u32 alignment;  // two boxes with the same one have their cells in the same places
  bool trims_start, trims_end;
  bool is_inside;  // whether all its vectors lie wholly within the input
};

struct BoxJob {
  static constexpr bool TAKES_TURN = true;  // see `take_turn` in basics.cuh

  i64 in_extent;  // from the input's first element to just past its last
  i64 in_span;    // the same for one box
  i64 in_first;   // where the first box starts
  int boxes, boxes_per_block;
  Divisor blocks_abreast;
  int outer_count;
  int trimmed_axis;  // its number in `outer`, or -1
  Cast cast;

  // These are for packed.cuh and places.cuh.
  u32 stage_bytes, prepares_first;
  u32 teams_log2, swizzle_shift, stagger_shift;
  u32 first_place, step;
  int jump_count, padding;
  Jump jumps[16];

  Runs in, out;
  OuterAxis outer[31];

  template <typename Out, typename In>
  __device__ Corner corner(Out* output, const In* input, int box) const {
    Corner corner = {};
    Offsets offsets = {in_first, 0};
#pragma unroll 1
    for (int axis = 0; axis < outer_count; axis++) {
      const OuterAxis& along = outer[axis];
      i64 start = min(i64(u64(u32(box % along.boxes)) * along.step), along.last_start);
      offsets.in += start * along.stride.in;
      offsets.out += start * along.stride.out;
      if (axis == trimmed_axis) {
        corner.trims_start = start > 0;
        corner.trims_end = start < along.last_start;
      }
      box = box / along.boxes;
    }
    corner.in = reinterpret_cast<u64>(input + offsets.in);
    corner.out = reinterpret_cast<u64>(output + offsets.out);
    u32 out_unit = trimmed_axis < 0 ? VECTOR_BYTES : SECTOR_BYTES;
    corner.alignment = corner.in % VECTOR_BYTES * SECTOR_BYTES + (corner.out & (out_unit - 1));
    // A run's last vector may be a spare one, which lies wholly past its end.
    constexpr int V = PER_VECTOR<In>;
    corner.is_inside = offsets.in >= V && offsets.in + in_span + 2 * V <= in_extent;
    return corner;
  }
};
