// y = x times the transpose of w, by `wgmma`. This kernel is right, but loads and multiplies in
// turn. Give it a ring of two or three stages, and take every `__syncthreads()` out of its loop.
// The book adds a warp for that. Can you do without? n is a multiple of 128.
//
// launch: --block 256 --tile 128x128 --shared-bytes 32768 --tma-box 128x64 --swizzle 128

#include "hopper.cuh"

constexpr int ROWS = 128;  // A block works out ROWS x COLS cells, and each warpgroup 64 rows.
constexpr int COLS = 128;
constexpr int THREADS = 256;
constexpr int DEPTH = BOX;  // How far one step goes along k.

// What one step needs. The swizzle repeats every 1024 bytes, and a box must start where it does.
struct alignas(1024) Stage {
  bf16 x[ROWS][DEPTH];
  bf16 w[COLS][DEPTH];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    linear_ring(bf16* y, const __grid_constant__ CUtensorMap x,
                const __grid_constant__ CUtensorMap w, int n) {
  extern __shared__ Stage stages[];
  __shared__ Mbarrier full;

  // The corner of the block's tile of y.
  int top = blockIdx.y * ROWS;
  int left = blockIdx.x * COLS;
  int warp = threadIdx.x / 32, warpgroup = warp / 4;

  if (threadIdx.x == 0) set_up(full, 1);
  // No thread may look at an mbarrier before it is set up.
  __syncthreads();

  // TODO: load later steps while this one is multiplied.
  Sums<COLS> sums = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    Stage& stage = stages[0];
    if (threadIdx.x == 0) {
      expect_bytes(full, sizeof(Stage));
      load_box(stage.x, x, top, step * DEPTH, full);
      load_box(stage.w, w, left, step * DEPTH, full);
    }
    wait_for(full, step);

    begin_products(sums);
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16)
      start_product_with_transpose(sums, describe(&stage.x[warpgroup * 64][k]),
                                   describe(&stage.w[0][k]));
    wait_for_products(sums);

    // The next step overwrites tiles that the other warpgroup may still need.
    __syncthreads();
  }
  store_sums(&y[(top + warp * 16) * n + left], n, sums);
}
