// Each thread keeps a running maximum, and a sum that is scaled to it.
//
// launch: --block 256 --grid rows

#include <float.h>

constexpr int THREADS = 256;

// Combines a value from every thread, and gives all of them the result.
template <typename Combine>
__device__ float over_block(float own, Combine combine) {
  __shared__ float of_warps[THREADS / 32];
  for (int apart = 16; apart > 0; apart /= 2) {
    own = combine(own, __shfl_xor_sync(0xffffffff, own, apart));
  }
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
  __syncthreads();
  own = of_warps[0];
  for (int warp = 1; warp < THREADS / 32; ++warp) own = combine(own, of_warps[warp]);
  return own;
}

extern "C" __global__ void log_sum_exp(float* out, const float* in, int cols) {
  const float* row = in + blockIdx.x * cols;

  float own_largest = -FLT_MAX;
  float own_sum = 0;
  for (int col = threadIdx.x; col < cols; col += THREADS) {
    float new_largest = fmaxf(own_largest, row[col]);
    own_sum = own_sum * expf(own_largest - new_largest) + expf(row[col] - new_largest);
    own_largest = new_largest;
  }
  float largest = over_block(own_largest, [](float a, float b) { return fmaxf(a, b); });
  own_sum *= expf(own_largest - largest);
  float sum = over_block(own_sum, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) out[blockIdx.x] = largest + logf(sum);
}
