// Attention in which a query sees only WINDOW keys: its own, and those just before. This kernel is
// right, but works out every score, and then throws most of them away. The length is a multiple of
// 128, and is 4096 for the time.
//
// launch: --block 256 --tile 1x128 --shared-bytes 98304 --tma-box 128x64 --swizzle 128

#include <math.h>

#include "hopper.cuh"
#include "softmax.cuh"

constexpr int WIDTH = 128;  // The elements of one query, key or value.
constexpr int TILE = 128;   // A block has TILE queries, and takes TILE keys in each step.
constexpr int WINDOW = 100;
constexpr int THREADS = 256;
constexpr int BOXES = WIDTH / BOX;

// TILE rows of q, k or v.
struct alignas(1024) Tile {
  bf16 boxes[BOXES][TILE][BOX];

  __device__ Descriptor at(int row, int col) const {
    return describe(&boxes[col / BOX][row][col % BOX], sizeof(boxes[0]));
  }

  __device__ void start_loading(const CUtensorMap& matrix, int top, Mbarrier& full) {
    for (int box = 0; box < BOXES; ++box) load_box(boxes[box], matrix, top, box * BOX, full);
  }
};

// What one step needs.
struct Stage {
  Tile keys, values;
};

struct Shared {
  Tile queries;
  Stage stage;
};

extern "C" __global__ void __launch_bounds__(THREADS)
    window(bf16* out, const __grid_constant__ CUtensorMap q, const __grid_constant__ CUtensorMap k,
           const __grid_constant__ CUtensorMap v, int length) {
  extern __shared__ Shared shared[];
  __shared__ Mbarrier has_queries, full;

  // The first row of the block's head, and that of its own queries.
  int head = blockIdx.y * length;
  int top = head + blockIdx.x * TILE;
  int warp = threadIdx.x / 32, warpgroup = warp / 4;

  if (threadIdx.x == 0) {
    set_up(full, 1);
    set_up(has_queries, 1);
    expect_bytes(has_queries, sizeof(Tile));
    shared->queries.start_loading(q, top, has_queries);
  }
  // No thread may look at an mbarrier before it is set up.
  __syncthreads();
  wait_for(has_queries, 0);

  Softmax softmax;
  Sums<WIDTH> sums = {};
  // TODO: leave out the steps in which none of the block's queries sees a key.
  for (int step = 0; step < length / TILE; ++step) {
    Stage& stage = shared->stage;
    if (threadIdx.x == 0) {
      expect_bytes(full, sizeof(Stage));
      stage.keys.start_loading(k, head + step * TILE, full);
      stage.values.start_loading(v, head + step * TILE, full);
    }
    wait_for(full, step);

    // The first product: each query with each key.
    Sums<TILE> scores = {};
    begin_products(scores);
#pragma unroll
    for (int col = 0; col < WIDTH; col += 16)
      start_product_with_transpose(scores, shared->queries.at(warpgroup * 64, col),
                                   stage.keys.at(0, col));
    wait_for_products(scores);

    // A key outside the window gets a weight of 0.
#pragma unroll
    for (int cell = 0; cell < scores.COUNT; ++cell) {
      int query = blockIdx.x * TILE + warp * 16 + scores.row(cell);
      int key = step * TILE + scores.col(cell);
      if (key > query || key <= query - WINDOW) scores.cells[cell] = -INFINITY;
    }
    softmax.weigh(scores, sums);

    // The second: the weights with the values. They are in the right lanes already.
    Factor<TILE> weights(scores);
    begin_products(sums);
#pragma unroll
    for (int key = 0; key < TILE; key += 16)
      start_product(sums, weights.at(key), stage.values.at(key, 0));
    wait_for_products(sums);

    // The next step overwrites tiles that the other warpgroup may still need.
    __syncthreads();
  }
  softmax.finish(sums);
  store_sums(&out[(top + warp * 16) * WIDTH], WIDTH, sums);
}
