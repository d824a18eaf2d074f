// __syncwarp orders only the lanes in its mask.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = 0; row < 32; ++row) tile[row][col] = in[(top + row) * n + left + col];  // <-
  __syncwarp(col < 16 ? 0x0000ffff : 0xffff0000);
  for (int row = 0; row < 32; ++row) out[(left + row) * n + top + col] = tile[col][row];  // <-
}
