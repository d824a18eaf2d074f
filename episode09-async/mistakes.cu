// A small transpose in which TMA copies both ways, with a switch for each usual mistake.
// launch: --arch sm_90

#include "tma.cuh"

constexpr int TILE = 32;
enum Mistake { NONE, NO_WAIT, NO_FENCE, MISALIGNED };

// Where TMA's swizzle puts a float in its row. It moves whole quads.
__device__ int slot(unsigned row, int col) { return col ^ (row % 8 * 4); }

template <Mistake MISTAKE>
__device__ void transpose(const CUtensorMap& out, const CUtensorMap& in) {
  __shared__ alignas(1024) float room[TILE + 1][TILE], turned[TILE][TILE];
  __shared__ Mbarrier arrival;
  auto tile = MISTAKE == MISALIGNED ? &room[1] : &room[0];

  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int col = threadIdx.x;
  bool is_first = threadIdx.x == 0 && threadIdx.y == 0;

  if (is_first) {
    set_up(arrival);
    proxy_fence();
    expect_bytes(arrival, sizeof(turned));
    load_box(tile, in, top, left, arrival);
  }
  __syncthreads();
  while (MISTAKE != NO_WAIT && !is_open(arrival)) {}

  for (int row = threadIdx.y; row < TILE; row += blockDim.y)
    turned[col][slot(col, row)] = tile[row][slot(row, col)];

  // The barrier orders the threads. Only the fence shows their stores to TMA.
  if (MISTAKE != NO_FENCE) proxy_fence();
  __syncthreads();
  if (is_first) store_box(out, left, top, turned);
}

#define KERNEL(name, mistake)                                                                  \
  extern "C" __global__ void name(const __grid_constant__ CUtensorMap out,                     \
                                  const __grid_constant__ CUtensorMap in, int n) {             \
    transpose<mistake>(out, in);                                                               \
  }

KERNEL(right, NONE)
KERNEL(no_wait, NO_WAIT)
KERNEL(no_fence, NO_FENCE)
KERNEL(misaligned, MISALIGNED)
