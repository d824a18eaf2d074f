// A barrier does not order blocks.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  out[y * n + x] = in[y * n + x];  // <-
  __syncthreads();
  float mirrored = out[x * n + y];  // <-
  __syncthreads();
  out[y * n + x] = mirrored;  // <-
}
