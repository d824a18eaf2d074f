// Load a tile of each matrix into shared memory once, and use each of its cells many times.

constexpr int TILE = 32;

extern "C" __global__ void product(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE];

  // The corner of the block's tile of c, and the thread's cell in that tile.
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[row][col] = a[(top + row) * n + start + col];
    b_tile[row][col] = b[(start + row) * n + left + col];

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

    for (int k = 0; k < TILE; ++k) sum += a_tile[row][k] * b_tile[k][col];

    // The next step overwrites cells that slower warps may still need.
    __syncthreads();
  }
  c[(top + row) * n + left + col] = sum;
}
