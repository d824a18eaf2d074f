// A block of 100 threads on a ragged matrix, with 64-bit sizes.
__global__ void transpose(float* out, const float* in, size_t rows, size_t cols) {
  __shared__ float tile[10][10];
  size_t top = blockIdx.y * 10, left = blockIdx.x * 10, x = threadIdx.x, y = threadIdx.y;
  if (top + y < rows && left + x < cols) tile[y][x] = in[(top + y) * cols + left + x];
  __syncthreads();
  if (top + x < rows && left + y < cols) out[(left + y) * rows + top + x] = tile[x][y];
}
