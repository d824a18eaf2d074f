// Any permutation at all. A block copies one box (see box.cuh) to shared memory run by run, and
// then gathers the output's runs from there. The host picks the size of the box and of the block.
#pragma once

#include "slices.cuh"

template <typename Out, typename In, bool CASTS>
__device__ void move_box(Out* out, const In* in, const BoxJob& job) {
  Corner corner = job.corner(out, in);
  Stage<In, PER_VECTOR<Out>> stage(job, corner.in);
  Slices<Out, In, CASTS> slices = {job, stage, corner.out};

  // A block prepares for the way out while its box arrives. Or, if the tensor is small, it does so
  // first of all, while the kernel before this one is still running.
  bool inside = stage.list_rows(in);
  if (!job.prepares_first) stage.start_filling(in, inside);
  stage.list_cells();
  auto vector = slices.find_vector(threadIdx.x);
  if (job.prepares_first) stage.start_filling(in, inside);

  wait_for_copies();
  __syncthreads();  // a thread gathers what others copied, from places that others listed
#pragma unroll 1
  for (u32 number = threadIdx.x;;) {
    slices.write_vectors(vector);
    number += blockDim.x;
    if (number >= job.stores) break;
    vector = slices.find_vector(number);
  }
  slices.write_loose_cells();
}
