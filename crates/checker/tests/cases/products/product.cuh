// One `wgmma` of 64 x 16 by 16 x 8 halves, with no swizzle, and the steps around it.

#include <cuda_fp16.h>

// Eight rows of 16 bytes lie together. The next 8 of k are 128 bytes on, and the next rows 256.
struct alignas(128) Tile {
  __half cells[8][2][8][8];

  __device__ __half& at(int row, int k) { return cells[row / 8][k / 8][row % 8][k % 8]; }
  __device__ unsigned long long describe(int row = 0) {
    return __cvta_generic_to_shared(&at(row, 0)) / 16 | 8ull << 16 | 16ull << 32;
  }
};

__device__ inline void proxy_fence() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ inline void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void start(float (&sums)[4], unsigned long long a, unsigned long long b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
               " {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "l"(a), "l"(b) : "memory");
}

__device__ inline void wait(float (&sums)[4]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) :: "memory");
}

// Copies 16 columns of a matrix of 64 x 32.
__device__ inline void fill(Tile& tile, const __half* in, int left) {
  for (int cell = threadIdx.x; cell < 64 * 16; cell += 128)
    tile.at(cell / 16, cell % 16) = in[cell / 16 * 32 + left + cell % 16];
}

__device__ inline void store(float* out, const float (&sums)[4]) {
  int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, col = threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; ++i) out[(row + i / 2 * 8) * 8 + col + i % 2] = sums[i];
}
