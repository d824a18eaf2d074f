// `arch_branch.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
#if __CUDA_ARCH__ >= 800
  out[c * n + r] = __ldg(&in[r * n + c]);
#else
  out[c * n + r] = in[r * n + c];
#endif
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
}
