// Each warp adds up one row.
//
// launch: --block 256 --grid (rows+7)/8

constexpr int LANES = 32;

extern "C" __global__ void row_sums(float* sums, const float* in, int rows, int cols) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES;
  int lane = threadIdx.x % LANES;
  // A whole warp leaves or stays, so no shuffle misses a lane.
  if (row >= rows) return;

  float sum = 0;
  for (int col = lane; col < cols; col += LANES) sum += in[row * cols + col];
  for (int half = LANES / 2; half > 0; half /= 2) sum += __shfl_down_sync(0xffffffff, sum, half);
  if (lane == 0) sums[row] = sum;
}
