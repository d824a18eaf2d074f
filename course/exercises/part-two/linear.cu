// A layer of a network: y = x times the transpose of w. This kernel is right, and has the tensor
// cores multiply. But it loads every fragment from global memory, for just one product. Feed them
// better. n is a multiple of 128, and is 4096 for the time.
//
// launch: --block 128 --tile 32x32

#include <cuda_pipeline.h>

#include "mma.cuh"

// This lane's pair in the 8 x 8 elements that begin at `top` and `left`.
__device__ unsigned pair_in(const bf16* matrix, int n, int top, int left) {
  int lane = threadIdx.x % 32;
  return *reinterpret_cast<const unsigned*>(&matrix[(top + lane / 4) * n + left + lane % 4 * 2]);
}

extern "C" __global__ void linear(bf16* y, const bf16* x, const bf16* w, int n) {
  int warp = threadIdx.x / 32;
  int row = blockIdx.y * 32 + warp / 2 * 16;
  int col = blockIdx.x * 32 + warp % 2 * 16;

  // TODO: keep tiles of x and w in shared memory, and let each warp work out several fragments.
  Sums sums = {};
  for (int k = 0; k < n; k += 16) {
    // `mma` wants the quarters of its two factors in different orders.
    Fragment from_x = {pair_in(x, n, row, k), pair_in(x, n, row + 8, k),
                       pair_in(x, n, row, k + 8), pair_in(x, n, row + 8, k + 8)};
    Fragment from_w = {pair_in(w, n, col, k), pair_in(w, n, col, k + 8),
                       pair_in(w, n, col + 8, k), pair_in(w, n, col + 8, k + 8)};
    mma(sums, from_x, from_w);
  }
  store_sums(&y[row * n + col], n, sums);
}
