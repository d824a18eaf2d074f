// Neighbouring shared stores that the assembler may fuse into one.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][32];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x * 4, row = threadIdx.y;
  for (int k = 0; k < 4; ++k) tile[row][col + k] = in[(top + col + k) * n + left + row];
  __syncthreads();
  for (int k = 0; k < 4; ++k) out[(left + 31 - row) * n + top + col + k] = tile[31 - row][col + k];
}
