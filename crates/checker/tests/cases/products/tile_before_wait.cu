// The wait comes only after the loop, so the second step writes a tile that is being read.
// launch: --block 128 --grid 1 --args out[512],in[2048] --arch sm_90a

#include "product.cuh"

__global__ void product(float* out, const __half* in) {
  __shared__ Tile tile;
  float sums[4] = {};
  for (int left = 0; left < 32; left += 16) {
    fill(tile, in, left);  // <-
    proxy_fence();
    __syncthreads();
    wgmma_fence();
    start(sums, tile.describe(), tile.describe());
    __syncthreads();
  }
  wait(sums);
  store(out, sums);
}
