// An assertion that does not hold.
#include <assert.h>
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  assert(x < 40);  // <-
  out[x * n + y] = in[y * n + x];
}
