// Everyday C++ and the maths library, around a diagonal order of blocks.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

constexpr int TILE = 32;
union Quad { float4 whole; float cells[4]; uint32_t bits[4]; };
struct alignas(double) Pair { float first, second; };

__host__ __device__ inline int tiles_in(int side) { return (side + TILE - 1) / TILE; }

namespace mine {
__global__ void __launch_bounds__(256, 2) transpose(float* __restrict__ out, const float* __restrict__ in, unsigned n) {
  __shared__ alignas(16) float tile[TILE][TILE + 4];
  int tiles = std::min(int(ceilf(sqrtf(n * n) / TILE)), tiles_in(n));
  long long block = (long long)blockIdx.y * tiles + blockIdx.x;
  int top = block / tiles * TILE, left = (block % tiles + block / tiles) % tiles * TILE;
  int thread = threadIdx.y * blockDim.x + threadIdx.x, row = thread / 8, col = thread % 8 * 4;

  Quad quad;
  memcpy(&quad, &in[(top + row) * n + left + col], sizeof quad);
  if (__syncthreads_or(isnan(quad.cells[0]) || isinf(quad.cells[1]) || !isfinite(quad.cells[2]))) __trap();
  quad.cells[3] = __shfl_sync(__activemask(), double(quad.cells[3]), thread % warpSize);
  quad.bits[2] = __brev(__brev(__funnelshift_l(quad.bits[2], quad.bits[2], 32)));
  *reinterpret_cast<float4*>(&tile[row][col]) = quad.whole;
  __syncthreads();
  for (int k = col; k < col + 4; k += 2)
    *reinterpret_cast<Pair*>(&out[(left + row) * n + top + k]) = {tile[k][row], tile[k + 1][row]};
}
}
