// The loop strides by a block, and not by the grid.
__global__ void h(const unsigned char* in, unsigned* bins, int n) {
  __shared__ unsigned s[256];
  s[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x)
    atomicAdd(&s[in[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], s[threadIdx.x]);
}

void run(const unsigned char* i, unsigned* b, int n) {
  h<<<8, 256>>>(i, b, n);
}
