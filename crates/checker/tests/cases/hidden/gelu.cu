// It uses a constant of `math.h`.
#include <cuda_runtime.h>
#include <math.h>

__global__ void gelu(float* o, const float* x) {
  float v = x[threadIdx.x];
  o[threadIdx.x] = 0.5f * v * (1 + erff(v * M_SQRT1_2));
}
