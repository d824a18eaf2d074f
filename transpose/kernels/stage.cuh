// A box (see box.cuh) in shared memory. Each run of the input is a ROW there, and is copied in
// whole vectors, just as it lies. The host spaces the rows so that every element lies as far into a
// vector here as it does in the input. With 4 elements to a vector, and rows that start 101 apart:
//
//     in the input        0: [a b c d][e f . .]      100: [. a b c][d e f .]
//     in shared memory    0: [a b c d][e f . .]        8: [. a b c][d e f .]
//
// Here the rows start 9 apart, since 9 and 101 leave the same rest when divided by 4. So an
// element's PLACE is a plain sum, with one step for each axis, wherever the rows start. Only a GAP
// of one vector after every few rows is added to that, to spread a column over the banks.
//
// To work out such a sum takes far more instructions than to move an element. So the block does it
// once for each row, and once for each cell of one run of the output, and lists the answers:
//
//     shared memory      [ the rows' list | the cells' list | the box ]
#pragma once

#include "async_copy.cuh"
#include "box.cuh"
#include "edges.cuh"

extern __shared__ uint4 stage_memory[];

// V is the number of elements in a vector of the output.
template <typename T, int V>
struct Stage {
  struct alignas(VECTOR_BYTES) Row {
    const uint4* from;  // its first vector
    u32 place, vectors;
  };

  const BoxJob& job;
  u64 corner;  // in the input

  __device__ static u8* memory() { return reinterpret_cast<u8*>(stage_memory); }
  __device__ static Row* rows() { return reinterpret_cast<Row*>(stage_memory); }
  __device__ u16* cells() const { return reinterpret_cast<u16*>(rows() + job.in_run_count); }

  __device__ u32 corner_place() const { return job.lists_bytes + corner % VECTOR_BYTES; }

  __device__ u32 with_gaps(Spot spot) const {
    return spot.place() + (spot.count() >> job.gap_shift) * VECTOR_BYTES;
  }

  __device__ void list_rows() const {
#pragma unroll 1
    for (u32 row = threadIdx.x; row < job.in_run_count; row += blockDim.x) {
      Spot spot = job.in_runs[row];
      u64 start = corner + spot.bytes;
      u32 lead = start % VECTOR_BYTES;
      rows()[row] = {reinterpret_cast<const uint4*>(start - lead),
                     corner_place() + with_gaps(spot) - lead,
                     (lead + job.in_run_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES};
    }
  }

  // Neighbouring lanes look up cells that are V apart, and for a large V those would share banks.
  // So the list then has lines of an odd number of words. A line has V cells of its own and a copy
  // of the next V, so that a vector's cells lie side by side wherever it starts.
  static constexpr bool HAS_LINES = V >= 8;
  static constexpr int LINE = HAS_LINES ? 2 * V + 2 : V;

  __device__ u16* entry(u32 cell) const { return cells() + cell / V * LINE + cell % V; }

  // The places in a long run repeat, a little further on each time, so only the first few are
  // listed. V more follow them, for a vector that starts at the last one.
  __device__ void list_cells() const {
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < job.listed_cells.value + V; cell += blockDim.x) {
      u16 place = with_gaps(job.cells[cell]);
      *entry(cell) = place;
      if (HAS_LINES && cell >= V) entry(cell)[V - LINE] = place;
    }
  }

  // The place of a cell of the output is `base + *listed`, that of the next `base + listed[1]`, ...
  struct Places {
    u32 base;
    const u16* listed;
  };

  __device__ Places places(Spot run, int cell) const {
    return {corner_place() + run.place() + cell / job.listed_cells * job.place_per_list,
            entry(cell % job.listed_cells)};
  }

  __device__ static T read(u32 place) { return *reinterpret_cast<const T*>(memory() + place); }

  // Starts to copy the box.
  __device__ void start_filling(const T* in) const {
    __syncthreads();  // a thread reads rows that others listed
    take_turn();
    auto copy = [&](bool all_inside, bool skips_l1) {
#pragma unroll 1
      for (int load = threadIdx.x; load < job.loads; load += blockDim.x) {
        Row row = rows()[load / job.vectors_per_in_run];
        u32 vector = load % job.vectors_per_in_run;
        if (vector >= row.vectors) continue;
        const T* from = reinterpret_cast<const T*>(row.from + vector);
        uint4* to = reinterpret_cast<uint4*>(memory() + row.place) + vector;
        if (skips_l1)
          start_copy_past_l1(to, from);
        else if (all_inside || is_inside(from, in, job.in_extent))
          start_copy<ONE_LINE>(to, from);
        else
          *to = load_part(from, in, job.in_extent).bits;
      }
    };
    u64 first = reinterpret_cast<u64>(in), end = reinterpret_cast<u64>(in + job.in_extent);
    bool all_inside = first + VECTOR_BYTES <= corner && corner + job.in_span + VECTOR_BYTES <= end;
    if (PER_VECTOR<T> > 1 && !all_inside)
      copy(false, false);
    else if (sizeof(T) == 1 && job.skips_l1)
      copy(true, true);
    else
      copy(true, false);
  }
};
