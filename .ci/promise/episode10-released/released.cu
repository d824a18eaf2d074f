// Let TMA copy the tile. One thread asks for it, and the hardware works out every address.
// launch: --arch sm_90

#include "tma.cuh"

constexpr int TILE = 64;
constexpr int QUAD = 4;
// TMA swizzles rows of at most 128 bytes, so the tile comes as two boxes, side by side.
constexpr int BOXES = 2;
constexpr int QUADS = TILE / BOXES / QUAD;

// Where TMA's swizzle puts a quad in its row of a box.
__device__ int slot(unsigned row, int quad) { return quad ^ (row % 8); }

extern "C" __global__ void transpose(float* out, const __grid_constant__ CUtensorMap in, int n) {
  // The swizzle repeats every 1024 bytes, and a box must start where it does.
  __shared__ alignas(1024) float4 tile[BOXES][TILE][QUADS];
  __shared__ Mbarrier arrival;

  // The tile's corner in the input. In the output the two change places.
  int top = blockIdx.x * TILE;
  int left = blockIdx.y * TILE;
  int row = threadIdx.y * QUAD;
  int col = threadIdx.x * QUAD;

  // One thread starts both copies.
  if (row == 0 && col == 0) {
    set_up(arrival);
    proxy_fence();
    expect_bytes(arrival, sizeof(tile));
    for (int box = 0; box < BOXES; ++box)
      load_box(tile[box], in, top, left + box * QUADS * QUAD, arrival);
  }

  // No thread may look at the mbarrier before it is set up. Then all wait for the tile.
  __syncthreads();
  while (!is_open(arrival)) {}

  // A copy cannot turn a patch, so that happens on the way out.
  int box = threadIdx.y / QUADS, quad = threadIdx.y % QUADS;
  float4 patch[QUAD];
  for (int k = 0; k < QUAD; ++k) patch[k] = tile[box][col + k][slot(col + k, quad)];
  float4 turned[QUAD] = {{patch[0].x, patch[1].x, patch[2].x, patch[3].x},
                         {patch[0].y, patch[1].y, patch[2].y, patch[3].y},
                         {patch[0].z, patch[1].z, patch[2].z, patch[3].z},
                         {patch[0].w, patch[1].w, patch[2].w, patch[3].w}};
  for (int k = 0; k < QUAD; ++k)
    *reinterpret_cast<float4*>(&out[(left + row + k) * n + top + col]) = turned[k];
}
