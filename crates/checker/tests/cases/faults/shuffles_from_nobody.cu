// The last lane takes a value from one that has returned.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  if (x >= cols) return;
  out[x * rows + y] = __shfl_xor_sync(~0u, in[y * cols + min(x ^ 1, cols - 1)], 1);  // <-
}
