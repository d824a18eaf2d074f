// `a` and `b` each have n points of 64 floats. Work out the squared distance of every pair. This
// kernel is right, but waits for shared memory. n is a multiple of 64, and is 4096 for the time.
//
// launch: --block 32x32 --tile 32x32

constexpr int TILE = 32;
constexpr int WIDTH = 64;

extern "C" __global__ void distances(float* out, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE + 1];

  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  // TODO: let each thread work out a patch of distances, from values in its registers.
  float sum = 0;
  for (int start = 0; start < WIDTH; start += TILE) {
    a_tile[row][col] = a[(top + row) * WIDTH + start + col];
    b_tile[row][col] = b[(left + row) * WIDTH + start + col];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) {
      float apart = a_tile[row][k] - b_tile[col][k];
      sum += apart * apart;
    }
    __syncthreads();
  }
  out[(top + row) * n + left + col] = sum;
}
