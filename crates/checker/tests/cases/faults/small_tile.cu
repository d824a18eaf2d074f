// The tile is too small, and another array follows it.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[16][33], spare[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  spare[threadIdx.y][col] = 0;
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][col] = in[(top + row) * n + left + col];  // <-
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
  if (n == 1) out[0] = spare[col][0];
}
