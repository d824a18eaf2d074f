// The sum and the maximum over a block, by shuffles. Every thread gets the result.
#pragma once

constexpr int THREADS = 256;
constexpr int LANES = 32;
constexpr int WARPS = THREADS / LANES;
constexpr unsigned ALL_LANES = 0xffffffff;

// Every `combine` has a type of its own, and so gets shared memory of its own.
template <typename Combine>
__device__ float over_block(float own, Combine combine) {
  __shared__ float of_warps[WARPS];
  for (int apart = LANES / 2; apart > 0; apart /= 2) {
    own = combine(own, __shfl_xor_sync(ALL_LANES, own, apart));
  }
  if (threadIdx.x % LANES == 0) of_warps[threadIdx.x / LANES] = own;

  // Each warp goes on to read what the others wrote.
  __syncthreads();

  float all = of_warps[0];
  for (int warp = 1; warp < WARPS; ++warp) all = combine(all, of_warps[warp]);
  return all;
}

__device__ inline float block_sum(float own) {
  return over_block(own, [](float a, float b) { return a + b; });
}

__device__ inline float block_max(float own) {
  return over_block(own, [](float a, float b) { return fmaxf(a, b); });
}
