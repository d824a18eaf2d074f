// One block scans one tile, which it keeps in its threads' registers.
//
// A quad is four floats. Each warp has a run of the tile, and takes it 32 quads at a time:
//
//   | warp 0                            | warp 1                            | ...
//   | pass 0    | pass 1    | ...       | pass 0    | pass 1    | ...       |
//   | lane 0 1 2 ... 31
#pragma once

constexpr int THREADS = 256;
constexpr int BLOCKS_PER_SM = 3;
constexpr int PASSES = 16;
constexpr int TILE = THREADS * PASSES * 4;
constexpr int LANES = 32;
constexpr int WARPS = THREADS / LANES;
constexpr unsigned ALL_LANES = 0xffffffff;

// What one thread has of a tile.
struct Tile {
  float4 quads[PASSES];
  float before_warp;  // The sum of the runs of the warps before this one.
  float sum;          // The sum of the whole tile.
};

// The sum of `own` over this lane and all the lanes before it.
__device__ inline float warp_scan(float own) {
  for (int apart = 1; apart < LANES; apart *= 2) {
    float earlier = __shfl_up_sync(ALL_LANES, own, apart);
    if (threadIdx.x % LANES >= apart) own += earlier;
  }
  return own;
}

// Every lane gets the sum of `own` over the warp.
__device__ inline float warp_sum(float own) {
  for (int apart = 1; apart < LANES; apart *= 2) own += __shfl_xor_sync(ALL_LANES, own, apart);
  return own;
}

__device__ inline float4 plus(float4 quad, float more) {
  return {quad.x + more, quad.y + more, quad.z + more, quad.w + more};
}

// Where in the list this thread's quad of a pass is, in the tile with this number.
__device__ inline int place(int number, int pass) {
  int warp = number * WARPS + threadIdx.x / LANES;
  return (warp * PASSES + pass) * LANES + threadIdx.x % LANES;
}

// Loads a tile and adds it up. Every thread of the block must call it.
__device__ inline Tile load_tile(const float* in, int n, int number) {
  __shared__ float sums[WARPS];
  int warp = threadIdx.x / LANES;

  const float4* quads = reinterpret_cast<const float4*>(in);
  Tile tile = {};
#pragma unroll
  for (int pass = 0; pass < PASSES; ++pass) {
    if (place(number, pass) < n / 4) tile.quads[pass] = quads[place(number, pass)];
  }

  float own = 0;
#pragma unroll
  for (float4 quad : tile.quads) own += (quad.x + quad.y) + (quad.z + quad.w);
  float of_warp = warp_sum(own);
  if (threadIdx.x % LANES == 0) sums[warp] = of_warp;

  // Each warp goes on to read the sums of the others.
  __syncthreads();

  for (int other = 0; other < WARPS; ++other) {
    if (other == warp) tile.before_warp = tile.sum;
    tile.sum += sums[other];
  }
  return tile;
}

// Scans a tile and stores it. `before` is the sum of all the tiles before it.
__device__ inline void store_scanned(float* out, int n, int number, const Tile& tile,
                                     float before) {
  float4* quads = reinterpret_cast<float4*>(out);
  before += tile.before_warp;
#pragma unroll
  for (int pass = 0; pass < PASSES; ++pass) {
    float4 quad = tile.quads[pass];
    quad.y += quad.x;
    quad.z += quad.y;
    quad.w += quad.z;
    float up_to_here = before + warp_scan(quad.w);
    quad = plus(quad, up_to_here - quad.w);
    if (place(number, pass) < n / 4) quads[place(number, pass)] = quad;
    before = __shfl_sync(ALL_LANES, up_to_here, LANES - 1);
  }
}
