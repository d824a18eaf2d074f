// Threads with nothing to do may return before the barrier.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  if (threadIdx.y >= 8) return;
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][col] = in[(top + row) * n + left + col];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
}
