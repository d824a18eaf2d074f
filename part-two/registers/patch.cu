// Give each thread a patch of 8 x 8 cells, so that a float that it reads serves 8 products.

constexpr int SIDE = 16;  // The block has SIDE x SIDE threads.
constexpr int THREADS = SIDE * SIDE;
constexpr int PATCH = 8;
constexpr int TILE = SIDE * PATCH;
constexpr int DEPTH = 8;  // How far one step goes along k.

// Two blocks must fit on an SM, which leaves each thread 128 registers.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    product(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][DEPTH];
  __shared__ float b_tile[DEPTH][TILE];

  // Move to the block's rows of a, its columns of b, and its tile of c.
  a += blockIdx.y * TILE * n;
  b += blockIdx.x * TILE;
  c += blockIdx.y * TILE * n + blockIdx.x * TILE;

  // The first cell of the thread's patch. Its cells are SIDE apart.
  int row = threadIdx.x / SIDE;
  int col = threadIdx.x % SIDE;

  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int pass = 0; pass < TILE * DEPTH / THREADS; ++pass) {
      int cell = pass * THREADS + threadIdx.x;
      a_tile[cell / DEPTH][cell % DEPTH] = a[cell / DEPTH * n + start + cell % DEPTH];
      b_tile[cell / TILE][cell % TILE] = b[(start + cell / TILE) * n + cell % TILE];
    }

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      float from_a[PATCH], from_b[PATCH];
      for (int i = 0; i < PATCH; ++i) {
        from_a[i] = a_tile[row + i * SIDE][k];
        from_b[i] = b_tile[k][col + i * SIDE];
      }
      for (int i = 0; i < PATCH; ++i) {
        for (int j = 0; j < PATCH; ++j) sums[i][j] += from_a[i] * from_b[j];
      }
    }

    // The next step overwrites cells that slower warps may still need.
    __syncthreads();
  }

  for (int i = 0; i < PATCH; ++i) {
    for (int j = 0; j < PATCH; ++j) c[(row + i * SIDE) * n + col + j * SIDE] = sums[i][j];
  }
}
