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
// A gap can lie only between two rows, so the host may split a run into several rows.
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
  u64 corner;     // in the input
  u32 first_row;  // 0, unless axes are folded
  Spot first;     // of that row. The box's places and counts start from there

  __device__ Stage(const BoxJob& job, u64 corner)
      : job(job), corner(corner), first_row(job.first_row()),
        first(first_row > 0 ? job.in_runs[first_row] : Spot{}) {}

  // What lies so many bytes into shared memory.
  template <typename Value>
  __device__ static Value& at(u32 place) {
    return *reinterpret_cast<Value*>(reinterpret_cast<u8*>(stage_memory) + place);
  }

  __device__ static Row* rows() { return &at<Row>(0); }
  __device__ static T element(u32 place) { return at<T>(place); }

  __device__ u32 first_place() const {
    return job.lists_bytes + (corner + first.bytes) % VECTOR_BYTES;
  }

  __device__ u32 with_gaps(Spot spot) const {
    spot.both -= first.both;
    return spot.place() + (spot.count() >> job.gap_shift) * VECTOR_BYTES;
  }

  // Returns whether the vectors of this thread's rows all lie inside the input.
  __device__ bool list_rows(const T* in) const {
    bool inside = true;
#pragma unroll 1
    for (u32 number = threadIdx.x; number < job.in_run_count; number += blockDim.x) {
      Spot spot = job.in_runs[first_row + number];
      u64 start = corner + spot.bytes;
      u32 lead = start % VECTOR_BYTES;
      Row row = {reinterpret_cast<const uint4*>(start - lead),
                 first_place() + with_gaps(spot) - lead,
                 (lead + job.in_run_bytes + VECTOR_BYTES - 1) / VECTOR_BYTES};
      rows()[number] = row;
      if (job.folds()) list_cell(number, with_gaps(spot));  // each row has one cell of a run
      inside &= in <= reinterpret_cast<const T*>(row.from) &&
                reinterpret_cast<const T*>(row.from + row.vectors) <= in + job.in_extent;
    }
    return inside;
  }

  // Neighbouring lanes look up cells that are V apart, and for a large V those would share banks.
  // So the list then has lines of an odd number of words. A line has V cells of its own and a copy
  // of the next V, so that a vector's cells lie side by side wherever it starts.
  static constexpr bool HAS_LINES = V >= 8;
  static constexpr int LINE = HAS_LINES ? 2 * V + 2 : V;

  // Where a cell's entry lies in shared memory.
  __device__ u32 entry(u32 cell) const {
    return job.in_run_count * sizeof(Row) + (cell / V * LINE + cell % V) * sizeof(u16);
  }

  __device__ static u16* listed(u32 entry) { return &at<u16>(entry); }

  __device__ void list_cell(u32 cell, u16 place) const {
    *listed(entry(cell)) = place;
    if (HAS_LINES && cell >= V) listed(entry(cell))[V - LINE] = place;
  }

  // The places in a long run repeat, a little further on each time, so only the first few are
  // listed. V more follow them, for a vector that starts at the last one.
  __device__ void list_cells() const {
    if (job.folds()) return;  // `list_rows` has done it
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < job.listed_cells.value + V; cell += blockDim.x)
      list_cell(cell, with_gaps(job.cells[cell]));
  }

  // A cell of the output has the place `base + listed(entry)[0]`, the next `...[1]`, and so on.
  struct Places {
    u32 base, entry;
  };

  __device__ Places places(Spot run, int cell) const {
    return {first_place() + run.place() + cell / job.listed_cells * job.place_per_list,
            entry(cell % job.listed_cells)};
  }

  // Starts to copy one vector of a row. The last two arguments are known when this is compiled.
  __device__ void start_load(const T* in, Row row, u32 vector, bool inside, Fetching way) const {
    if (vector >= row.vectors) return;
    const T* from = reinterpret_cast<const T*>(row.from + vector);
    uint4* to = &at<uint4>(row.place) + vector;
    if (way == PAST_L1)
      start_copy_past_l1(to, from);
    else if (way == PAIRS)
      start_copy<TWO_LINES>(to, from);
    else if (inside || is_inside(from, in, job.in_extent))
      start_copy<ONE_LINE>(to, from);
    else
      *to = load_part(from, in, job.in_extent).bits;
  }

  // A thread waits for each row that it reads from the list. With a cast to bytes it has many loads
  // and an SM has few threads, so then it reads two rows at once.
  template <int AT_ONCE>
  __device__ void start_loads(const T* in, bool all_inside, Fetching way) const {
#pragma unroll 1
    for (int load = threadIdx.x; load < job.loads; load += AT_ONCE * blockDim.x) {
      int next = load + blockDim.x;
      bool has_next = AT_ONCE > 1 && next < job.loads;
      Row row = rows()[load / job.vectors_per_in_run];
      Row next_row = rows()[(has_next ? next : load) / job.vectors_per_in_run];
      start_load(in, row, load % job.vectors_per_in_run, all_inside, way);
      if (has_next) start_load(in, next_row, next % job.vectors_per_in_run, all_inside, way);
    }
  }

  // Starts to copy the box. `inside` is what `list_rows` returned.
  __device__ void start_filling(const T* in, bool inside) const {
    constexpr bool WRITES_BYTES = V == VECTOR_BYTES;
    constexpr Fetching OTHER_WAY = WRITES_BYTES ? PAST_L1 : PAIRS;  // the host offers no third
    constexpr int AT_ONCE = WRITES_BYTES && sizeof(T) > 1 ? 2 : 1;
    bool all_inside = __syncthreads_and(inside);  // and a thread reads rows that others listed
    take_turn();
    if (PER_VECTOR<T> > 1 && !all_inside)
      start_loads<1>(in, false, LINES);
    else if (job.fetching == LINES)
      start_loads<AT_ONCE>(in, true, LINES);
    else
      start_loads<AT_ONCE>(in, true, OTHER_WAY);
  }
};
