// `block_too_large.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < n && c < n) out[c * n + r] = in[r * n + c];
}

void run(float* o, const float* i, int n) {
  int B = 32;
  transpose<<<dim3((n + B - 1) / B, (n + B - 1) / B), dim3(B, B)>>>(o, i, n);
}
