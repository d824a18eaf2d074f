// A kernel for a grid of two dimensions is launched on one.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

void run(float* out, const float* in, int n) {
  transpose<<<(n * n + 255) / 256, 256>>>(out, in, n);
}
