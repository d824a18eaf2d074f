// No tile and no shared memory: each thread works out where its elements lie, and copies them.
// That is the best way if long runs stay together, and the quickest to start if the tensor is tiny.
//
// Cells are numbered along the axes, the fastest first. From one cell to the next, an offset moves
// by a step. Whenever an axis comes to its end, the offset also JUMPS. To transpose 2 x 3, the
// cells 0 1 2 3 4 5 come from the offsets 0 3 1 4 2 5. The step is 3, and after every 2 cells there
// is a jump of -5: offset = 3 * cell - 5 * (cell / 2).

#include "basics.cuh"

// `src/plan/direct.rs` holds the same structs. Offsets have 32 bits, which saves instructions, so
// the host gives a tensor that needs more to another kernel.
struct Jump {
  Divisor length;  // of the axis that ends
  u32 in, out;
};

struct DirectJob {
  static constexpr bool TAKES_TURN = true;  // see `take_turn` in basics.cuh

  u32 cells, in_step, out_step;
  int jump_count;
  Jump jumps[31];
};

template <typename T, int THREADS, int LOADS>
__device__ void direct(T* out, const T* in, const DirectJob& job) {
  auto cell = [](int turn) { return (blockIdx.x * LOADS + turn) * THREADS + threadIdx.x; };

  u32 from[LOADS], to[LOADS];
  int ends[LOADS];  // how often the axis has come to its end before this cell
#pragma unroll
  for (int turn = 0; turn < LOADS; turn++) {
    ends[turn] = cell(turn);
    from[turn] = cell(turn) * job.in_step;
    to[turn] = cell(turn) * job.out_step;
  }
#pragma unroll 1
  for (int axis = 0; axis < job.jump_count; axis++) {
    const Jump& jump = job.jumps[axis];
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      ends[turn] = ends[turn] / jump.length;
      from[turn] += ends[turn] * jump.in;
      to[turn] += ends[turn] * jump.out;
    }
  }

  take_turn();
  T held[LOADS];
#pragma unroll
  for (int turn = 0; turn < LOADS; turn++)
    if (cell(turn) < job.cells) held[turn] = in[from[turn]];
#pragma unroll
  for (int turn = 0; turn < LOADS; turn++)
    if (cell(turn) < job.cells) __stwb(out + to[turn], held[turn]);
}

// name, kernel, job, element, threads, registers, elements a thread
ENTRY(direct_1, direct, DirectJob, u8, 256, 32, 4)
ENTRY(direct_2, direct, DirectJob, u16, 256, 32, 4)
ENTRY(direct_4, direct, DirectJob, u32, 256, 32, 4)
ENTRY(direct_8, direct, DirectJob, u64, 256, 32, 2)
ENTRY(direct_16, direct, DirectJob, uint4, 256, 32, 1)
