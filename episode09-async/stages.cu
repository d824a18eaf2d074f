// One block takes a whole row of tiles, and keeps copies of the next few in flight as it works.
// launch: --arch sm_80

#include <cuda_pipeline.h>

constexpr int TILE = 64;
constexpr int QUAD = 4;
constexpr int QUADS = TILE / QUAD;

__device__ int slot(unsigned row, int quad) { return quad ^ (row / QUAD % 8); }

template <int STAGES>
__device__ void transpose(float* out, const float* in, int n) {
  // A ring: tile number `t` is kept in `ring[t % STAGES]`.
  extern __shared__ float4 ring[][TILE][QUADS];

  int top = blockIdx.y * TILE;
  int row = threadIdx.y * QUAD;
  int col = threadIdx.x * QUAD;
  int tiles = n / TILE;

  // Past the last tile this commits an empty group, so that the count of groups stays the same.
  auto start_copying = [&](int t) {
    for (int k = 0; k < QUAD && t < tiles; ++k)
      __pipeline_memcpy_async(&ring[t % STAGES][row + k][slot(row + k, threadIdx.x)],
                              &in[(top + row + k) * n + t * TILE + col], sizeof(float4));
    __pipeline_commit();
  };
  for (int t = 0; t < STAGES; ++t) start_copying(t);

  for (int t = 0; t < tiles; ++t) {
    // Wait for the oldest tile only. The others stay in flight.
    __pipeline_wait_prior(STAGES - 1);
    __syncthreads();
    float4 patch[QUAD];
    for (int k = 0; k < QUAD; ++k) patch[k] = ring[t % STAGES][col + k][slot(col + k, threadIdx.y)];

    // Once every thread has its patch, this place in the ring is free for a later tile.
    __syncthreads();
    start_copying(t + STAGES);

    float4 turned[QUAD] = {{patch[0].x, patch[1].x, patch[2].x, patch[3].x},
                           {patch[0].y, patch[1].y, patch[2].y, patch[3].y},
                           {patch[0].z, patch[1].z, patch[2].z, patch[3].z},
                           {patch[0].w, patch[1].w, patch[2].w, patch[3].w}};
    for (int k = 0; k < QUAD; ++k)
      *reinterpret_cast<float4*>(&out[(t * TILE + row + k) * n + top + col]) = turned[k];
  }
}

extern "C" __global__ void one(float* out, const float* in, int n) { transpose<1>(out, in, n); }
extern "C" __global__ void two(float* out, const float* in, int n) { transpose<2>(out, in, n); }
extern "C" __global__ void four(float* out, const float* in, int n) { transpose<4>(out, in, n); }
