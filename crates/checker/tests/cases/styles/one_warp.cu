// One warp needs only __syncwarp, even from two branches.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = 0; row < 32; ++row) tile[row][col] = in[(top + row) * n + left + col];
  if (col % 2) __syncwarp();
  else { __threadfence_block(); __syncwarp(); }
  for (int row = 0; row < 32; ++row) out[(left + row) * n + top + col] = tile[col][row];
}
