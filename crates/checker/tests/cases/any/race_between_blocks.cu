// It covers the matrix with any grid, and with a grid of one block it would not race.
__device__ int last_block;
__global__ void flip(float* out, const float* in, int n) {
  for (int y = blockIdx.y * 32 + threadIdx.y; y < n; y += gridDim.y * 32)
    for (int x = blockIdx.x * 32 + threadIdx.x; x < n; x += gridDim.x * 32) out[x * n + y] = in[y * n + x];
  if (threadIdx.x + threadIdx.y == 0) last_block = blockIdx.y * gridDim.x + blockIdx.x;
}
