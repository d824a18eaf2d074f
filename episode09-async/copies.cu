// Let `cp.async` copy the quads straight into the tile. They no longer pass through registers.
// launch: --arch sm_80

#include <cuda_pipeline.h>

constexpr int TILE = 64;
constexpr int QUAD = 4;
constexpr int QUADS = TILE / QUAD;

// Where a quad is kept in its row of the tile. Eight lanes are served together, and they read
// rows that are four apart: this sends them to eight different groups of banks.
__device__ int slot(unsigned row, int quad) { return quad ^ (row / QUAD % 8); }

extern "C" __global__ void transpose(float* out, const float* in, int n) {
  extern __shared__ float4 tile[][QUADS];

  // The tile's corner in the input. In the output the two change places.
  int top = blockIdx.x * TILE;
  int left = blockIdx.y * TILE;
  int row = threadIdx.y * QUAD;
  int col = threadIdx.x * QUAD;

  // Each thread starts four copies, and waits for its own.
  for (int k = 0; k < QUAD; ++k)
    __pipeline_memcpy_async(&tile[row + k][slot(row + k, threadIdx.x)],
                            &in[(top + row + k) * n + left + col], sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);

  // Each thread goes on to read cells that other warps copied.
  __syncthreads();

  // A copy cannot turn a patch, so that happens on the way out.
  float4 patch[QUAD];
  for (int k = 0; k < QUAD; ++k) patch[k] = tile[col + k][slot(col + k, threadIdx.y)];
  float4 turned[QUAD] = {{patch[0].x, patch[1].x, patch[2].x, patch[3].x},
                         {patch[0].y, patch[1].y, patch[2].y, patch[3].y},
                         {patch[0].z, patch[1].z, patch[2].z, patch[3].z},
                         {patch[0].w, patch[1].w, patch[2].w, patch[3].w}};
  for (int k = 0; k < QUAD; ++k)
    *reinterpret_cast<float4*>(&out[(left + row + k) * n + top + col]) = turned[k];
}
