// A header that is not there, and that the kernel needs.
#include <thrust/device_vector.h>
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  out[x * n + y] = thrust::identity<float>()(in[y * n + x]);  // <-
}
