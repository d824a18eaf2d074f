// Any permutation at all. A block copies a box (see box.cuh) to shared memory run by run, and then
// gathers each vector of the output from there, element by element.
//
// To work out where an element lies takes far more instructions than to move it. But all boxes
// have the same shape, so the answer is the same for each. So a block takes several boxes, and
// each thread keeps the places of its elements in registers.
//
// V is the number of elements in a vector of the output. The host picks the size of the block.
#pragma once

#include "async_copy.cuh"
#include "edges.cuh"
#include "places.cuh"

constexpr int MOST_BOXES_PER_BLOCK = 16;

// Starts to copy a box into shared memory.
template <typename T, int LOADS>
__device__ void start_filling(u8* stage, const T* in, Corner corner,
                              const Share<T, LOADS>& loads, const BoxJob& job) {
  auto copy = [&](bool all_inside) {
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      const T* from = vector_of(reinterpret_cast<const T*>(corner.in + loads.offsets[turn]));
      u32 place = swizzled(job, (turn * blockDim.x + threadIdx.x) * VECTOR_BYTES);
      uint4* to = reinterpret_cast<uint4*>(stage + place);
      if (loads.exists[turn] && (all_inside || is_inside(from, in, job.in_extent)))
        start_copy<ONE_LINE>(to, from);
      else if (loads.exists[turn])
        *to = load_part(from, in, job.in_extent).bits;
    }
  };
  if (PER_VECTOR<T> == 1 || corner.is_inside)
    copy(true);
  else
    copy(false);
}

// What a thread knows of its vectors of the output. It holds for all boxes of the same alignment.
template <typename Out, typename In, int STORES, bool CASTS>
struct Drain {
  static constexpr int V = PER_VECTOR<Out>;

  Places<Out> places[STORES];
  i64 offsets[STORES];  // in bytes, from the corner
  int firsts[STORES];   // where in its run each vector starts; below 0 if it hangs over
  // A bit for each turn: whether the vector holds any cell, and whether it lies in a sector that
  // the run has only a part of, at its start or at its end.
  u32 wanted = 0, at_start = 0, at_end = 0;

  __device__ Drain(const BoxJob& job, Corner corner) {
    Share<Out, STORES> stores(job.out, job.teams_log2);
    u32 first_place = job.first_place + (u32(corner.in) << SHIFT_BIT);
#pragma unroll
    for (int turn = 0; turn < STORES; turn++) {
      u32 past_sector = u32(corner.out + stores.offsets[turn]) % SECTOR_BYTES / sizeof(Out);
      offsets[turn] = stores.offsets[turn] - past_sector % V * sizeof(Out);
      firsts[turn] = stores.along[turn] - past_sector % V;
      if (!stores.exists[turn] || firsts[turn] >= job.out.length) continue;
      int sector = stores.along[turn] - past_sector;
      wanted |= 1 << turn;
      at_start |= (sector < 0) << turn;
      at_end |= (sector + PER_SECTOR<Out> > job.out.length) << turn;
      places[turn] = find_places<Out>(job, first_place + stores.run_places[turn], firsts[turn]);
    }
  }

  __device__ Vector<Out> gather(const u8* stage, int turn, const BoxJob& job) const {
    Word<In> elements[V];
#pragma unroll
    for (int index = 0; index < V; index++)
      elements[index] = *reinterpret_cast<const In*>(stage + places[turn][index]);
    if constexpr (CASTS)
      return unstaggered(converted<Out, In>(elements, job.cast), stagger<Out>(job));
    else
      return unstaggered(pack<Out>(elements), stagger<Out>(job));
  }

  __device__ void write(const u8* stage, Corner corner, const BoxJob& job) const {
    u32 turns = wanted & ~(corner.trims_start ? at_start : 0) & ~(corner.trims_end ? at_end : 0);
#pragma unroll
    for (int turn = 0; turn < STORES; turn++) {
      if (!(turns >> turn & 1)) continue;
      Out* to = reinterpret_cast<Out*>(corner.out + offsets[turn]);
      Vector<Out> vector = gather(stage, turn, job);
      if (V == 1 || (firsts[turn] >= 0 && firsts[turn] <= job.out.length - V))
        store(to, vector);
      else
        store_part(to, vector, -firsts[turn], job.out.length - firsts[turn]);
    }
  }
};

extern __shared__ uint4 stages[];

// A thread moves up to LOADS vectors of each box on the way in, and STORES on the way out.
template <typename Out, typename In, int LOADS, int STORES, bool CASTS>
__device__ void move_boxes(Out* out, const In* in, const BoxJob& job) {
  // Neighbouring blocks take neighbouring boxes. With 3 abreast and 2 boxes to a block, blocks
  // 0, 1 and 2 take the boxes 0 and 3, 1 and 4, 2 and 5. Block 3 then takes 6 and 9.
  __shared__ Corner corners[MOST_BOXES_PER_BLOCK];
  int abreast = job.blocks_abreast.value;
  int first_box = blockIdx.x / job.blocks_abreast * abreast * job.boxes_per_block +
                  blockIdx.x % job.blocks_abreast;
  if (first_box >= job.boxes) return;
  int boxes = min((job.boxes - first_box + abreast - 1) / job.blocks_abreast, job.boxes_per_block);
  if (threadIdx.x < boxes)
    corners[threadIdx.x] = job.corner(out, in, first_box + threadIdx.x * abreast);
  Share<In, LOADS> loads(job.in);
  __syncthreads();  // every thread reads the corners

  // There are three stages. While one is drained, the next two boxes are on their way.
  u8* first_stage = reinterpret_cast<u8*>(stages);
  auto after = [&](u8* stage) {
    return stage == first_stage + 2 * job.stage_bytes ? first_stage : stage + job.stage_bytes;
  };
  u8 *filling = first_stage, *draining = first_stage;
  auto fill = [&](int box) {
    if (box < boxes) start_filling(filling, in, corners[box], loads, job);
    end_group_of_copies();
    filling = after(filling);
  };
  auto start = [&] {
    take_turn();
#pragma unroll 1
    for (int box = 0; box < 2; box++) fill(box);
  };

  // A block finds its places while its first boxes arrive. Or, if the tensor is small, it does so
  // first of all, while the kernel before this one is still running.
  if (!job.prepares_first) start();
#pragma unroll 1
  for (int box = 0; box < boxes;) {
    u32 alignment = corners[box].alignment;
    Drain<Out, In, STORES, CASTS> drain(job, corners[box]);
    if (job.prepares_first && box == 0) start();
#pragma unroll 1
    do {
      wait_for_all_but_the_last_group();
      __syncthreads();  // this box has arrived, and no thread still reads the box before it
      fill(box + 2);
      drain.write(draining, corners[box], job);
      draining = after(draining);
    } while (++box < boxes && corners[box].alignment == alignment);
  }
}
