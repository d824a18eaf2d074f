// A product in blocks of one warp. Its 32 sums leave the assembler few registers for loads.

constexpr int TILE = 32;
constexpr int STEP = 32;
constexpr int ROWS = 8;
constexpr int COLS = 4;
constexpr int BLOCK_ROWS = TILE / ROWS;
constexpr int BLOCK_COLS = TILE / COLS;
constexpr int THREADS = BLOCK_ROWS * BLOCK_COLS;

extern "C" __global__ void multiply(float* c, const float* a, const float* b, int n) {
  // A warp reads a column of `a_tile`, so its rows are padded.
  __shared__ float a_tile[TILE][STEP + 1];
  __shared__ float b_tile[STEP][TILE];
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;

  // A thread's cells are a block's width apart, so that neighbouring lanes have neighbouring cells.
  auto row = [](int r) { return r * BLOCK_ROWS + threadIdx.y; };
  auto col = [](int q) { return q * BLOCK_COLS + threadIdx.x; };

  float sums[ROWS][COLS] = {};
  for (int start = 0; start < n; start += STEP) {
    for (int pass = 0; pass < TILE * STEP / THREADS; ++pass) {
      unsigned i = pass * THREADS + threadIdx.y * BLOCK_COLS + threadIdx.x;
      a_tile[i / STEP][i % STEP] = a[(top + i / STEP) * n + start + i % STEP];
      b_tile[i / TILE][i % TILE] = b[(start + i / TILE) * n + left + i % TILE];
    }

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

    for (int k = 0; k < STEP; ++k)
      for (int r = 0; r < ROWS; ++r)
        for (int q = 0; q < COLS; ++q) sums[r][q] += a_tile[row(r)][k] * b_tile[k][col(q)];

    // No warp may fill the tiles again while another still reads them.
    __syncthreads();
  }

  for (int r = 0; r < ROWS; ++r)
    for (int q = 0; q < COLS; ++q) c[(top + row(r)) * n + left + col(q)] = sums[r][q];
}
