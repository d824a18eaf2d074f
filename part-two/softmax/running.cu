// Find the maximum and the sum in one pass. When the maximum grows, scale the sum down to fit.

#include <float.h>

#include "block.cuh"

extern "C" __global__ void softmax(float* out, const float* in, int cols) {
  // A block has one row.
  in += blockIdx.x * cols;
  out += blockIdx.x * cols;

  float own_largest = -FLT_MAX;
  float own_sum = 0;
  for (int col = threadIdx.x; col < cols; col += THREADS) {
    float new_largest = fmaxf(own_largest, in[col]);
    own_sum = own_sum * expf(own_largest - new_largest) + expf(in[col] - new_largest);
    own_largest = new_largest;
  }
  float largest = block_max(own_largest);
  float scale = 1 / block_sum(own_sum * expf(own_largest - largest));

  for (int col = threadIdx.x; col < cols; col += THREADS) {
    out[col] = expf(in[col] - largest) * scale;
  }
}
