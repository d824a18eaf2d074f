// Each block takes a ticket, and writes to the place that it gives. Only blocks that
// run in order keep the input's order.
__global__ void copy(float* out, const float* in, int* next, int n) {
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(next, 1);
  __syncthreads();
  out[ticket * 256 + threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
}