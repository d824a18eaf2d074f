// An array in local memory, indexed at run time.
__global__ void transpose(float* out, const float* in, int n) {
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  float column[32];
  for (int row = 0; row < 32; ++row) column[(row + col) % 32] = in[(top + row) * n + left + col];
  for (int row = 0; row < 32; ++row) out[(left + col) * n + top + (row + 32 - col) % 32] = column[row];
}
