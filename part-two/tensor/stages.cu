// Keep a ring of stages, so that the next tiles travel while the tensor cores work on these.
// launch: --arch sm_80

#include <cuda_pipeline.h>

#include "mma.cuh"

constexpr int TILE = 128;     // A block works out TILE x TILE cells,
constexpr int PATCH = 64;     // and each of its four warps PATCH x PATCH of them.
constexpr int THREADS = 128;
constexpr int DEPTH = 64;     // How far one step goes along k.
constexpr int SIDE = 16;      // The side of a fragment.
constexpr int FRAGMENTS = PATCH / SIDE;
constexpr int PIECE = 8;      // The elements in 16 bytes.
constexpr int STAGES = 3;

template <int ROWS, int COLS>
struct Tile {
  static constexpr int PIECES = COLS / PIECE;
  uint4 pieces[ROWS][PIECES];

  // Where the piece that starts at this cell is kept.
  __device__ uint4* at(unsigned row, unsigned col) { return &pieces[row][col / PIECE ^ row % 8]; }

  // The block's threads start to copy the part of a matrix that begins at `corner`.
  __device__ void start_copying(const bf16* corner, int n) {
    int row = threadIdx.x / PIECES, col = threadIdx.x % PIECES * PIECE;
    for (int down = 0; down < ROWS; down += THREADS / PIECES)
      __pipeline_memcpy_async(at(row + down, col), &corner[(row + down) * n + col], sizeof(uint4));
  }
};

// What one step needs.
struct Stage {
  Tile<TILE, DEPTH> a;
  Tile<DEPTH, TILE> b;
};

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    product(bf16* c, const bf16* a, const bf16* b, int n) {
  extern __shared__ Stage ring[];

  // The corner of the block's tile of c, and the corner of the warp's patch in that tile.
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  int row = warp / 2 * PATCH;
  int col = warp % 2 * PATCH;
  // The piece of each fragment that this lane points at.
  int down = lane % SIDE, across = lane / SIDE * PIECE;

  // Past the last step this commits an empty group, so that the count of groups stays the same.
  auto start_copying = [&](int step) {
    if (step < n / DEPTH) {
      ring[step % STAGES].a.start_copying(&a[top * n + step * DEPTH], n);
      ring[step % STAGES].b.start_copying(&b[step * DEPTH * n + left], n);
    }
    __pipeline_commit();
  };
  for (int step = 0; step < STAGES - 1; ++step) start_copying(step);

  Sums sums[FRAGMENTS][FRAGMENTS] = {};
  for (int step = 0; step < n / DEPTH; ++step) {
    // Wait for the oldest stage only.
    __pipeline_wait_prior(STAGES - 2);
    // Each warp goes on to read pieces that other warps copied.
    __syncthreads();
    Stage& stage = ring[step % STAGES];

#pragma unroll
    for (int k = 0; k < DEPTH; k += SIDE) {
      Fragment from_a[FRAGMENTS], from_b[FRAGMENTS];
      for (int i = 0; i < FRAGMENTS; ++i)
        from_a[i] = load_matrix(stage.a.at(row + i * SIDE + down, k + across));
      for (int j = 0; j < FRAGMENTS; ++j)
        from_b[j] = load_matrix_transposed(stage.b.at(k + down, col + j * SIDE + across));
      for (int i = 0; i < FRAGMENTS; ++i) {
        for (int j = 0; j < FRAGMENTS; ++j) mma(sums[i][j], from_a[i], from_b[j]);
      }
    }

    // This fills the place of the step before. Every warp had left that at the barrier.
    start_copying(step + STAGES - 1);
  }

#pragma unroll
  for (int i = 0; i < FRAGMENTS; ++i) {
#pragma unroll
    for (int j = 0; j < FRAGMENTS; ++j)
      store_sums(&c[(top + row + i * SIDE) * n + left + col + j * SIDE], n, sums[i][j]);
  }
}
