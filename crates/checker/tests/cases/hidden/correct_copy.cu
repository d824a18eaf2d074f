// A right copy, which is held to a transpose unless `--expect` says otherwise.
__global__ void copy(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < n && y < n) out[y * n + x] = in[y * n + x];
}

void run(float* out, const float* in, int n) {
  copy<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
}
