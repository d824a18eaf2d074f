// Each of 64 rows of 32 halves, times each of the first 8.
// launch: --block 8x64 --grid 1

#include <cuda_fp16.h>

__global__ void product(float* out, const __half* in) {
  float sum = 0;
  for (int k = 0; k < 32; ++k)
    sum += float(in[threadIdx.y * 32 + k]) * float(in[threadIdx.x * 32 + k]);
  out[threadIdx.y * 8 + threadIdx.x] = sum;
}
