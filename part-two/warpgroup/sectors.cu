// Store the result through shared memory, so that each request fills whole sectors.
// launch: --arch sm_90a

#include "hopper.cuh"

constexpr int ROWS = 128;  // A block works out ROWS x COLS cells, and each warpgroup 64 rows.
constexpr int COLS = 256;
constexpr int CONSUMERS = 256;
constexpr int THREADS = CONSUMERS + 32;
constexpr int DEPTH = BOX;  // How far one step goes along k.
constexpr int BOXES = COLS / BOX;
constexpr int STAGES = 4;

// What one step needs. The swizzle repeats every 1024 bytes, and a box must start where it does.
struct alignas(1024) Stage {
  bf16 a[ROWS][DEPTH];
  bf16 b[BOXES][DEPTH][BOX];
};

// Stores the warp's 16 rows of sums at `corner`, BOX columns at a time.
__device__ void store_whole_sectors(bf16* corner, int n, const Sums<COLS>& sums) {
  constexpr int PIECE = 8;  // The elements in 16 bytes.
  constexpr int CELLS = Sums<COLS>::COUNT / BOXES;
  // One piece of padding moves each row on by four banks.
  __shared__ alignas(16) bf16 patches[CONSUMERS / 32][16][BOX + PIECE];
  auto& patch = patches[threadIdx.x / 32];
  int lane = threadIdx.x % 32;

#pragma unroll
  for (int box = 0; box < BOXES; ++box) {
    const float* cells = &sums.cells[box * CELLS];
    for (int cell = 0; cell < CELLS; cell += 2)
      *reinterpret_cast<unsigned*>(&patch[sums.row(cell)][sums.col(cell)]) =
          round_pair(cells[cell], cells[cell + 1]);
    // Each lane goes on to read pairs that other lanes wrote.
    __syncwarp();

    // Eight lanes take one row.
    for (int down = 0; down < 16; down += 4) {
      int row = down + lane / 8, col = lane % 8 * PIECE;
      *reinterpret_cast<uint4*>(&corner[row * n + box * BOX + col]) =
          *reinterpret_cast<uint4*>(&patch[row][col]);
    }
    // The next box overwrites the patch.
    __syncwarp();
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    product(bf16* c, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
            int n) {
  extern __shared__ Stage stages[];
  __shared__ Mbarrier full[STAGES], empty[STAGES];

  // The corner of the block's tile of c.
  int top = blockIdx.y * ROWS;
  int left = blockIdx.x * COLS;
  int warp = threadIdx.x / 32, warpgroup = warp / 4;

  if (threadIdx.x < STAGES) {
    set_up(full[threadIdx.x], 1);
    set_up(empty[threadIdx.x], CONSUMERS);
  }
  // No thread may look at an mbarrier before it is set up.
  __syncthreads();

  // The producer: one thread of the last warp fills each place as soon as it is empty.
  if (threadIdx.x >= CONSUMERS) {
    for (int step = 0; step < n / DEPTH && threadIdx.x == CONSUMERS; ++step) {
      int place = step % STAGES, lap = step / STAGES;
      Stage& stage = stages[place];
      if (lap > 0) wait_for(empty[place], lap - 1);
      expect_bytes(full[place], sizeof(Stage));
      load_box(stage.a, a, top, step * DEPTH, full[place]);
      for (int box = 0; box < BOXES; ++box)
        load_box(stage.b[box], b, step * DEPTH, left + box * BOX, full[place]);
    }
    return;
  }

  Sums<COLS> sums = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    int place = step % STAGES, lap = step / STAGES;
    Stage& stage = stages[place];
    wait_for(full[place], lap);

    begin_products(sums);
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16)
      start_product(sums, describe(&stage.a[warpgroup * 64][k]),
                    describe(&stage.b[0][k][0], sizeof(stage.b[0])));
    wait_for_products(sums);

    // This thread's products have read the stage to its end.
    arrive(empty[place]);
  }
  store_whole_sectors(&c[(top + warp * 16) * n + left], n, sums);
}
