// Threads outside the input return, but have output to write.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  int row = threadIdx.y;
  if (top + row >= rows || left + col >= cols) return;
  tile[row][col] = in[(top + row) * cols + left + col];
  __syncthreads();  // <-
  if (top + col < rows && left + row < cols) out[(left + row) * rows + top + col] = tile[col][row];
}
