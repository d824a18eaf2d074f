// Both tiles have their rows along k, so both take the plain `ldmatrix`.
//
// launch: --block 128 --tile 128x128

#include <cuda_pipeline.h>

#include "mma.cuh"

constexpr int TILE = 128;     // A block works out TILE x TILE cells,
constexpr int PATCH = 64;     // and each of its four warps PATCH x PATCH of them.
constexpr int THREADS = 128;
constexpr int DEPTH = 64;     // How far one step goes along k.
constexpr int SIDE = 16;      // The side of a fragment.
constexpr int FRAGMENTS = PATCH / SIDE;
constexpr int PIECE = 8;      // The elements in 16 bytes.
constexpr int PIECES = DEPTH / PIECE;

struct Tile {
  uint4 pieces[TILE][PIECES];

  __device__ uint4* at(unsigned row, unsigned col) { return &pieces[row][col / PIECE ^ row % 8]; }

  __device__ void start_copying(const bf16* corner, int n) {
    int row = threadIdx.x / PIECES, col = threadIdx.x % PIECES * PIECE;
    for (int down = 0; down < TILE; down += THREADS / PIECES)
      __pipeline_memcpy_async(at(row + down, col), &corner[(row + down) * n + col], sizeof(uint4));
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    linear(bf16* y, const bf16* x, const bf16* w, int n) {
  __shared__ Tile of_x, of_w;

  // The corner of the block's tile of y, and the corner of the warp's patch in that tile.
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  int row = warp / 2 * PATCH;
  int col = warp % 2 * PATCH;

  Sums sums[FRAGMENTS][FRAGMENTS] = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    of_x.start_copying(&x[top * n + step * DEPTH], n);
    of_w.start_copying(&w[left * n + step * DEPTH], n);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    // Each warp goes on to read pieces that other warps copied.
    __syncthreads();

#pragma unroll
    for (int k = 0; k < DEPTH; k += SIDE) {
      // Eight lanes point at a quarter. For x the second is below the first, and for w beside it.
      Fragment from_x[FRAGMENTS], from_w[FRAGMENTS];
      for (int i = 0; i < FRAGMENTS; ++i) {
        int second = lane / 8 % 2 * 8, later = lane / 16 * 8;
        from_x[i] = load_matrix(of_x.at(row + i * SIDE + lane % 8 + second, k + later));
        from_w[i] = load_matrix(of_w.at(col + i * SIDE + lane % 8 + later, k + second));
      }
      for (int i = 0; i < FRAGMENTS; ++i) {
        for (int j = 0; j < FRAGMENTS; ++j) mma(sums[i][j], from_x[i], from_w[j]);
      }
    }

    // The next step overwrites pieces that slower warps may still need.
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < FRAGMENTS; ++i) {
#pragma unroll
    for (int j = 0; j < FRAGMENTS; ++j)
      store_sums(&y[(top + row + i * SIDE) * n + left + col + j * SIDE], n, sums[i][j]);
  }
}
