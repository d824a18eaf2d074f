// Clamped indices: many threads write the same value to one cell.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int x = min(int(blockIdx.x * 32 + threadIdx.x), cols - 1);
  for (int row = threadIdx.y; row < 40; row += 8) {
    int y = min(int(blockIdx.y * 32) + row, rows - 1);
    out[x * rows + y] = in[y * cols + x];
  }
}
