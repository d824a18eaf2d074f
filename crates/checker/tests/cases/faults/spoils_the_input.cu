// The output is right, but the input is not left alone.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  out[x * n + y] = in[y * n + x];  // <-
  const_cast<float*>(in)[y * n + x] = 0;
}
