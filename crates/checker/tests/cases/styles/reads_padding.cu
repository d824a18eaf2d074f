// Cells that were never written are read, shuffled, and never stored.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  __shared__ volatile float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8)
    if (top + row < rows && left + col < cols) tile[row][col] = in[(top + row) * cols + left + col];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) {
    float value = __shfl_xor_sync(~0u, tile[col ^ 1][row], 1);
    if (top + col < rows && left + row < cols) out[(left + row) * rows + top + col] = value;
  }
}
