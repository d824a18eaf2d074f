// A right kernel that is no transpose.
__global__ void twice(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

void run(float* out, const float* in, int n) {
  twice<<<(n + 255) / 256, 256>>>(out, in, n);
}
