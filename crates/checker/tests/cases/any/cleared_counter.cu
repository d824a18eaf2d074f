// Each block takes its row from a counter, which must start at zero on every run.
__global__ void copy(float* out, const float* in, int n, int* rows_taken) {
  __shared__ int row;
  if (threadIdx.x == 0) row = atomicAdd(rows_taken, 1);
  __syncthreads();
  out[row * n + threadIdx.x] = in[row * n + threadIdx.x];
}
