// Go along k a tile at a time. Each cell that a block loads serves TILE of its threads.
//
// launch: --block 32x32 --tile 32x32

constexpr int TILE = 32;

extern "C" __global__ void multiply(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE];
  int y = threadIdx.y, row = blockIdx.y * TILE + y;
  int x = threadIdx.x, col = blockIdx.x * TILE + x;

  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + col];

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];

    // No warp may fill the tiles again while another still reads them.
    __syncthreads();
  }
  c[row * n + col] = sum;
}
