// One tile serves a whole row of tiles, with a barrier on each side.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, col = threadIdx.x;
  for (int left = 0; left < n; left += 32) {
    for (int row = threadIdx.y; row < 32; row += 8) tile[row][col] = in[(top + row) * n + left + col];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
    __syncthreads();
  }
}
