// A product of square matrices of bfloat16, rounded once. `episodes check` holds the others to it.
// launch: --block 32x8 --tile 8x32

#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

extern "C" __global__ void product(bf16* c, const bf16* a, const bf16* b, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;

  float sum = 0;
  for (int k = 0; k < n; ++k) sum += float(a[row * n + k]) * float(b[k * n + col]);
  c[row * n + col] = bf16(sum);
}
