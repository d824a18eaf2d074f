// Lanes part at a switch and in a loop, and meet again.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) {
    const volatile float* from = &in[(top + row) * n + left + col];
    float value = *from;
    for (int again = 0; again < col % 5; ++again) value = *from;
    switch (col % 7) {
      case 0: value = fmaxf(value, *from); break;
      case 3: value = fminf(value, *from); break;
    }
    tile[row][col] = value;
  }
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
}
