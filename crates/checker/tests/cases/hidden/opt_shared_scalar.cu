// All threads share one variable, and the optimiser erases it.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float v;
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  v = in[r * n + c];
  out[c * n + r] = v;
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
}
