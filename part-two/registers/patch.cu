// Give each thread a patch of 8 x 8 cells, so that a float that it reads serves 8 products.

constexpr int SIDE = 16;  // The block has SIDE x SIDE threads.
constexpr int PATCH = 8;
constexpr int TILE = SIDE * PATCH;
constexpr int DEPTH = 16;  // How far one step goes along k.
constexpr int THREADS = SIDE * SIDE;

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    product(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][DEPTH];
  __shared__ float b_tile[DEPTH][TILE];

  // The corner of the block's tile of c, and the thread's first cell in that tile.
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.x / SIDE;
  int col = threadIdx.x % SIDE;

  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int pass = 0; pass < TILE * DEPTH / THREADS; ++pass) {
      int cell = pass * THREADS + threadIdx.x;
      a_tile[cell / DEPTH][cell % DEPTH] = a[(top + cell / DEPTH) * n + start + cell % DEPTH];
      b_tile[cell / TILE][cell % TILE] = b[(start + cell / TILE) * n + left + cell % TILE];
    }

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

    for (int k = 0; k < DEPTH; ++k) {
      float from_a[PATCH], from_b[PATCH];
      for (int i = 0; i < PATCH; ++i) from_a[i] = a_tile[row + i * SIDE][k];
      for (int j = 0; j < PATCH; ++j) from_b[j] = b_tile[k][col + j * SIDE];
      for (int i = 0; i < PATCH; ++i) {
        for (int j = 0; j < PATCH; ++j) sums[i][j] += from_a[i] * from_b[j];
      }
    }

    // The next step overwrites cells that slower warps may still need.
    __syncthreads();
  }

  for (int i = 0; i < PATCH; ++i) {
    for (int j = 0; j < PATCH; ++j) {
      c[(top + row + i * SIDE) * n + left + col + j * SIDE] = sums[i][j];
    }
  }
}
