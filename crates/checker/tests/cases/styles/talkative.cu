// printf and assert.
#include <cassert>
#include <cstdio>
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  assert(x < n && y < n);
  if (x == 3 && y == 0) printf("%s %d %5.2f %#x %lld%c %%\n", "cell", -x, 1.5f, 255u, 1LL << 40, '!');
  out[x * n + y] = in[y * n + x];
}
