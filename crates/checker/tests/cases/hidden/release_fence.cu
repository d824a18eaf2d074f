// Blocks take turns to add into one tile, behind a semaphore.
__global__ void turns(const float* in, float* acc, int* turn) {
  if (threadIdx.x == 0) {
    while (*(volatile int*)turn != blockIdx.x) {
    }
    __threadfence();
  }
  __syncthreads();
  acc[threadIdx.x] += in[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) *(volatile int*)turn = blockIdx.x + 1;
}
