// `opt_shared_scalar.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  float v;
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  v = in[r * n + c];
  out[c * n + r] = v;
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
}
