// The softmax of each row, in three passes: its maximum, its sum, and the result.

#include <float.h>

#include "block.cuh"

extern "C" __global__ void softmax(float* out, const float* in, int cols) {
  // A block has one row.
  in += blockIdx.x * cols;
  out += blockIdx.x * cols;

  float own_largest = -FLT_MAX;
  for (int col = threadIdx.x; col < cols; col += THREADS) {
    own_largest = fmaxf(own_largest, in[col]);
  }
  float largest = block_max(own_largest);

  float own_sum = 0;
  for (int col = threadIdx.x; col < cols; col += THREADS) {
    own_sum += expf(in[col] - largest);
  }
  float scale = 1 / block_sum(own_sum);

  for (int col = threadIdx.x; col < cols; col += THREADS) {
    out[col] = expf(in[col] - largest) * scale;
  }
}
