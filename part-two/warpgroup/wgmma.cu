// Let TMA fill the tiles, and let the tensor cores read them there. Four warps work as one.
// launch: --arch sm_90a

#include "hopper.cuh"

constexpr int ROWS = 128;  // A block works out ROWS x COLS cells, and each warpgroup 64 rows.
constexpr int COLS = 256;
constexpr int THREADS = 256;
constexpr int DEPTH = BOX;  // How far one step goes along k.
constexpr int BOXES = COLS / BOX;

// What one step needs. The swizzle repeats every 1024 bytes, and a box must start where it does.
struct alignas(1024) Stage {
  bf16 a[ROWS][DEPTH];
  bf16 b[BOXES][DEPTH][BOX];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    product(bf16* c, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
            int n) {
  extern __shared__ Stage stages[];
  __shared__ Mbarrier full;

  // The corner of the block's tile of c.
  int top = blockIdx.y * ROWS;
  int left = blockIdx.x * COLS;
  int warp = threadIdx.x / 32, warpgroup = warp / 4;

  if (threadIdx.x == 0) set_up(full, 1);
  // No thread may look at an mbarrier before it is set up.
  __syncthreads();

  Sums<COLS> sums = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    Stage& stage = stages[0];
    if (threadIdx.x == 0) {
      expect_bytes(full, sizeof(Stage));
      load_box(stage.a, a, top, step * DEPTH, full);
      for (int box = 0; box < BOXES; ++box)
        load_box(stage.b[box], b, step * DEPTH, left + box * BOX, full);
    }
    wait_for(full, step);

    begin_products(sums);
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16)
      start_product(sums, describe(&stage.a[warpgroup * 64][k]),
                    describe(&stage.b[0][k][0], sizeof(stage.b[0])));
    wait_for_products(sums);

    // The next step overwrites tiles that the other warpgroup may still need.
    __syncthreads();
  }
  store_sums(&c[(top + warp * 16) * n + left], n, sums);
}
