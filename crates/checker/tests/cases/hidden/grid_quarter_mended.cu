// `grid_quarter.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

void run(float* out, const float* in, int n) {
  dim3 block(32, 8), grid(n / 32, n / 8);
  transpose<<<grid, block>>>(out, in, n);
}
