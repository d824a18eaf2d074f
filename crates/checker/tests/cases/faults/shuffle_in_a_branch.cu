// A shuffle waits for lanes that wait at the barrier.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  float value = in[y * n + x];
  if (threadIdx.x < 16) value = __shfl_sync(~0u, value, threadIdx.x);  // <-
  __syncthreads();
  out[x * n + y] = value;
}
