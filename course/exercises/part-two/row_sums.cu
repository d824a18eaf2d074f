// Add up each row of a matrix. This kernel is right, but the lanes of a warp read different rows.
// Give each row to a warp. The points follow the estimated time for 65,536 rows of 512.
//
// launch: --block 256 --grid (rows+255)/256

extern "C" __global__ void row_sums(float* sums, const float* in, int rows, int cols) {
  // TODO: let the 32 lanes of a warp share a row, and add up their sums with shuffles.
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;

  float sum = 0;
  for (int col = 0; col < cols; ++col) sum += in[row * cols + col];
  sums[row] = sum;
}
