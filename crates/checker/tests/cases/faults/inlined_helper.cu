// The fault is inside a wrapper that the compiler inlines.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  float value = __ldg(&in[y * n + x + 1]);  // <-
  out[x * n + y] = value;
}
