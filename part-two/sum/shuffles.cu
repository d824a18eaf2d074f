// Let the lanes of a warp add in pairs with shuffles, which need no memory and no barrier.

constexpr int THREADS = 1024;
constexpr int LANES = 32;
constexpr int WARPS = THREADS / LANES;
constexpr unsigned ALL_LANES = 0xffffffff;

// Only lane 0 gets the warp's sum.
__device__ float warp_sum(float own) {
  for (int half = LANES / 2; half > 0; half /= 2) own += __shfl_down_sync(ALL_LANES, own, half);
  return own;
}

// Only thread 0 gets the block's sum.
__device__ float block_sum(float own) {
  __shared__ float sums[WARPS];
  int warp = threadIdx.x / LANES;
  int lane = threadIdx.x % LANES;

  float of_warp = warp_sum(own);
  if (lane == 0) sums[warp] = of_warp;

  // The first warp goes on to read what the others wrote.
  __syncthreads();
  return warp == 0 ? warp_sum(lane < WARPS ? sums[lane] : 0) : 0;
}

extern "C" __global__ void sum(float* total, const float* in, int n) {
  int index = blockIdx.x * THREADS + threadIdx.x;
  float own = index < n ? in[index] : 0;

  float of_block = block_sum(own);
  if (threadIdx.x == 0) atomicAdd(total, of_block);
}
