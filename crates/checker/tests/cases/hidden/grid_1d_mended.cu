// `grid_1d.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3((n + 255) / 256, n), 256>>>(out, in, n);
}
