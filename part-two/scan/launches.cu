// Scan a list in three launches: add up each tile, scan those sums, and then scan each tile.

#include "tile.cuh"

extern "C" __global__ void add_up(float* sums, const float* in, int n) {
  Tile tile = load_tile(in, n, blockIdx.x);
  if (threadIdx.x == 0) sums[blockIdx.x] = tile.sum;
}

// There are few sums, so one block does this.
extern "C" __global__ void scan_sums(float* sums, int count) {
  float before = 0;
  for (int number = 0; number * TILE < count; ++number) {
    Tile tile = load_tile(sums, count, number);
    store_scanned(sums, count, number, tile, before);
    before += tile.sum;

    // The next `load_tile` overwrites shared memory that slower warps may still need.
    __syncthreads();
  }
}

extern "C" __global__ void scan(float* out, const float* in, int n, const float* sums) {
  int number = blockIdx.x;
  Tile tile = load_tile(in, n, number);
  store_scanned(out, n, number, tile, number > 0 ? sums[number - 1] : 0);
}
