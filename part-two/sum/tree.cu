// Add up a list. A block adds its floats in pairs, in shared memory, until one is left.

constexpr int THREADS = 1024;

// Only thread 0 gets the block's sum.
__device__ float block_sum(float own) {
  __shared__ float sums[THREADS];
  sums[threadIdx.x] = own;

  for (int half = THREADS / 2; half > 0; half /= 2) {
    // Each round reads what other warps wrote in the round before.
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  return threadIdx.x == 0 ? sums[0] : 0;
}

extern "C" __global__ void sum(float* total, const float* in, int n) {
  int index = blockIdx.x * THREADS + threadIdx.x;
  float own = index < n ? in[index] : 0;

  float of_block = block_sum(own);
  if (threadIdx.x == 0) atomicAdd(total, of_block);
}
