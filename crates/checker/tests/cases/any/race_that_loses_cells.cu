// Every block first clears the whole output, so only a grid of one block gets it right.
__global__ void flip(float* out, const float* in, int n) {
  for (int i = threadIdx.y * 32 + threadIdx.x; i < n * n; i += 1024) out[i] = 0;
  __syncthreads();
  for (int y = blockIdx.y * 32 + threadIdx.y; y < n; y += gridDim.y * 32)
    for (int x = blockIdx.x * 32 + threadIdx.x; x < n; x += gridDim.x * 32) out[x * n + y] = in[y * n + x];
}
