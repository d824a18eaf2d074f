// `guard_le.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  if (r < n && c < n) out[c * n + r] = in[r * n + c];
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3((n + 31) / 32, (n + 31) / 32), dim3(32, 32)>>>(out, in, n);
}
