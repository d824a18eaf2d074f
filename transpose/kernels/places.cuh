// Where a thread's vectors of a box lie in the two buffers, and where their elements lie in shared
// memory. V is the number of elements in a vector.
#pragma once

#include "box.cuh"

// The thread's number, hidden from the compiler. Else it works out all that follows from the number
// before the loop over the boxes, and runs out of registers to keep it in.
__device__ inline u32 thread_afresh() {
  u32 thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

// A thread's vectors in one of the buffers, one for each turn. They are the same for every box.
//
// A warp takes 32 vectors in a row. Or it splits into TEAMS, which take the same part of different
// runs. If those runs are neighbours in the input, the teams gather from neighbouring banks.
//
//     one team                       four teams
//     run 0   0 1 2 ... 31           run 0    0 ...  7, and then the next warp
//     run 1   the next warp          run 1    8 ... 15
//                                    run 2   16 ... 23
//                                    run 3   24 ... 31
template <typename T, int TURNS>
struct Share {
  bool exists[TURNS];
  i64 offsets[TURNS];     // in bytes, from the box's corner to an element in the vector
  int along[TURNS];       // that element's place in its run
  u32 run_places[TURNS];  // the run's term of the sum in `find_places`

  __device__ Share(const Runs& runs, u32 teams_log2 = 0) {
    u32 thread = thread_afresh(), team_lanes = 32 >> teams_log2;
    u32 team = thread % 32 << teams_log2 >> 5, in_team = thread & (team_lanes - 1);
    int numbers[TURNS];  // of the runs
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      int vector = (turn * blockDim.x + thread) / 32 * team_lanes + in_team;
      numbers[turn] = (vector / runs.vectors_per_run << teams_log2) + team;
      exists[turn] = numbers[turn] < runs.count;
      along[turn] = vector % runs.vectors_per_run * PER_VECTOR<T>;
      offsets[turn] = u32(along[turn] * sizeof(T));
      run_places[turn] = 0;
    }
#pragma unroll 1
    for (int number = 0; number < runs.axis_count; number++) {
      const InnerAxis& axis = runs.axes[number];
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++) {
        u32 index = numbers[turn] % axis.extent;
        offsets[turn] += index * axis.stride_bytes;
        run_places[turn] += index * axis.place_step;
        numbers[turn] = numbers[turn] / axis.extent;
      }
    }
  }
};

// Two more things spread a warp's gathers over the banks. The host tries them, and picks the best.
//
// One is a swizzle, as in episode 06. It shuffles the 8 vectors of each 128-byte line of shared
// memory, by three higher bits of the place.
__device__ inline u32 swizzled(const BoxJob& job, u32 byte) {
  return byte ^ (byte >> job.swizzle_shift & 0x70);
}

// The other is to stagger the lanes: see `unstaggered` in vector.cuh.
template <typename T>
__device__ u32 stagger(const BoxJob& job, u32 thread = threadIdx.x) {
  return (thread >> job.stagger_shift) % Vector<T>::WORDS;
}

// The places in shared memory, in bytes, of the V elements of one vector of the output.
// Two share a register.
template <typename T>
struct Places {
  u32 pairs[(PER_VECTOR<T> + 1) / 2];

  __device__ u32 operator[](int index) const {
    return index % 2 == 0 ? pairs[index / 2] & 0xffff : pairs[index / 2] >> 16;
  }
};

constexpr int SHIFT_BIT = 28;

// Finds the places of V cells of a run of the output, from its cell `first` on. A place is a sum of
// steps and jumps, as an offset is in direct.cu. `run_place` is that of the run's cell 0.
//
// Each run of the input was copied in whole vectors, so it lies up to 15 bytes to the right of its
// proper place. That shift is the run's address modulo 16, which is a sum of the same kind. The top
// 4 bits of each term, from SHIFT_BIT on, hold its part of the shift. So one sum works out both.
template <typename T>
__device__ Places<T> find_places(const BoxJob& job, u32 run_place, int first) {
  constexpr int V = PER_VECTOR<T>;
  u32 cells[V], sums[V], stagger_cells = stagger<T>(job, thread_afresh()) * PER_WORD<T>;
#pragma unroll
  for (int index = 0; index < V; index++) {
    u32 cell = first + (index ^ stagger_cells);
    cells[index] = min(cell, job.out.length - 1);  // what hangs over the run's ends is never stored
    sums[index] = run_place + cells[index] * job.step;
  }
#pragma unroll 1
  for (int jump = 0; jump < job.jump_count; jump++) {
#pragma unroll
    for (int index = 0; index < V; index++)
      sums[index] += __umulhi(cells[index], job.jumps[jump].reciprocal) * job.jumps[jump].distance;
  }
  Places<T> places = {};
#pragma unroll
  for (int index = 0; index < V; index++) {
    u32 place = sums[index] % (1 << SHIFT_BIT) + (sums[index] >> SHIFT_BIT);
    places.pairs[index / 2] += swizzled(job, place) << index % 2 * 16;
  }
  return places;
}
