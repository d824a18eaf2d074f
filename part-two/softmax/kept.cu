// Load the row once, and keep it in registers for all three passes.

#include <float.h>

#include "block.cuh"

constexpr int LONGEST_ROW = 4096;
constexpr int EACH = LONGEST_ROW / THREADS;

extern "C" __global__ void softmax(float* out, const float* in, int cols) {
  // A block has one row.
  in += blockIdx.x * cols;
  out += blockIdx.x * cols;

  // A cell past the row's end is so small that it adds nothing.
  float kept[EACH];
  for (int i = 0; i < EACH; ++i) {
    int col = i * THREADS + threadIdx.x;
    kept[i] = col < cols ? in[col] : -FLT_MAX;
  }

  float own_largest = -FLT_MAX;
  for (int i = 0; i < EACH; ++i) own_largest = fmaxf(own_largest, kept[i]);
  float largest = block_max(own_largest);

  float own_sum = 0;
  for (int i = 0; i < EACH; ++i) {
    kept[i] = expf(kept[i] - largest);
    own_sum += kept[i];
  }
  float scale = 1 / block_sum(own_sum);

  for (int i = 0; i < EACH; ++i) {
    int col = i * THREADS + threadIdx.x;
    if (col < cols) out[col] = kept[i] * scale;
  }
}
