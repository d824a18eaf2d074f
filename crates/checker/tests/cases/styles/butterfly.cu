// A whole tile turned by butterfly shuffles.
__global__ void transpose(float* out, const float* in, int n) {
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  float cell[32];
#pragma unroll
  for (int row = 0; row < 32; ++row) cell[row] = in[(top + row) * n + left + col];
#pragma unroll
  for (int step = 0; step < 5; ++step) {
#pragma unroll
    for (int row = 0; row < 32; ++row) {
      int bit = 1 << step;
      if (row & bit) continue;
      float got = __shfl_xor_sync(~0u, col & bit ? cell[row] : cell[row | bit], bit);
      cell[row] = col & bit ? got : cell[row];
      cell[row | bit] = col & bit ? cell[row | bit] : got;
    }
  }
#pragma unroll
  for (int row = 0; row < 32; ++row) out[(left + row) * n + top + col] = cell[row];
}
