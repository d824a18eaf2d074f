// Every block writes the same cells.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  out[threadIdx.x * n + threadIdx.y] = in[y * n + x];  // <-
}
