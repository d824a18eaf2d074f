// Both tiles are loaded along rows. That of `k` is read down a column, so it is padded.
//
// launch: --block 32x32 --tile 32x32

constexpr int TILE = 32;
constexpr int WIDTH = 64;

extern "C" __global__ void scores(float* out, const float* q, const float* k, int n) {
  __shared__ float q_tile[TILE][TILE];
  __shared__ float k_tile[TILE][TILE + 1];

  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  float sum = 0;
  for (int start = 0; start < WIDTH; start += TILE) {
    q_tile[row][col] = q[(top + row) * WIDTH + start + col];
    k_tile[row][col] = k[(left + row) * WIDTH + start + col];
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += q_tile[row][i] * k_tile[col][i];
    __syncthreads();
  }
  out[(top + row) * n + left + col] = sum;
}
