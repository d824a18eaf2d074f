// A local array is indexed past its end.
__global__ void transpose(float* out, const float* in, int n) {
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  float column[24];
  for (int row = 0; row < n / 2; ++row) column[(row + col) % 32] = in[(top + row) * n + left + col];  // <-
  for (int row = 0; row < n / 2; ++row) out[(left + col) * n + top + row] = column[(row + col) % 32];
}
