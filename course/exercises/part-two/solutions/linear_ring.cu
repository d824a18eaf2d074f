// Thread 0 is the producer too. It refills the place of the step before, so it seldom waits.
//
// launch: --block 256 --tile 128x128 --shared-bytes 98304 --tma-box 128x64 --swizzle 128

#include "hopper.cuh"

constexpr int ROWS = 128;  // A block works out ROWS x COLS cells, and each warpgroup 64 rows.
constexpr int COLS = 128;
constexpr int THREADS = 256;
constexpr int DEPTH = BOX;  // How far one step goes along k.
constexpr int STAGES = 3;

// What one step needs. The swizzle repeats every 1024 bytes, and a box must start where it does.
struct alignas(1024) Stage {
  bf16 x[ROWS][DEPTH];
  bf16 w[COLS][DEPTH];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    linear_ring(bf16* y, const __grid_constant__ CUtensorMap x,
                const __grid_constant__ CUtensorMap w, int n) {
  extern __shared__ Stage stages[];
  __shared__ Mbarrier full[STAGES], empty[STAGES];

  // The corner of the block's tile of y.
  int top = blockIdx.y * ROWS;
  int left = blockIdx.x * COLS;
  int warp = threadIdx.x / 32, warpgroup = warp / 4;

  if (threadIdx.x < STAGES) {
    set_up(full[threadIdx.x], 1);
    set_up(empty[threadIdx.x], THREADS);
  }
  // No thread may look at an mbarrier before it is set up.
  __syncthreads();

  auto start_loading = [&](int step) {
    if (threadIdx.x > 0 || step >= n / DEPTH) return;
    int place = step % STAGES, lap = step / STAGES;
    if (lap > 0) wait_for(empty[place], lap - 1);
    expect_bytes(full[place], sizeof(Stage));
    load_box(stages[place].x, x, top, step * DEPTH, full[place]);
    load_box(stages[place].w, w, left, step * DEPTH, full[place]);
  };
  for (int step = 0; step < STAGES - 1; ++step) start_loading(step);

  Sums<COLS> sums = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    start_loading(step + STAGES - 1);
    int place = step % STAGES, lap = step / STAGES;
    Stage& stage = stages[place];
    wait_for(full[place], lap);

    begin_products(sums);
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16)
      start_product_with_transpose(sums, describe(&stage.x[warpgroup * 64][k]),
                                   describe(&stage.w[0][k]));
    wait_for_products(sums);
    arrive(empty[place]);
  }
  store_sums(&y[(top + warp * 16) * n + left], n, sums);
}
