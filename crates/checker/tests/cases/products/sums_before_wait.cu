// The sums are stored before the wait.
// launch: --block 128 --grid 1 --args out[512],in[2048] --arch sm_90a

#include "product.cuh"

__global__ void product(float* out, const __half* in) {
  __shared__ Tile tile;
  float sums[4] = {};
  for (int left = 0; left < 32; left += 16) {
    fill(tile, in, left);
    proxy_fence();
    __syncthreads();
    wgmma_fence();
    start(sums, tile.describe(), tile.describe());
    store(out, sums);  // <-
    wait(sums);
    __syncthreads();
  }
}
