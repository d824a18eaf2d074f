// The load has no guard.
//
// launch: --block 256 --tile 1x256

extern "C" __global__ void scan(int* out, const int* in, int n) {
  __shared__ int sums[256];
  int own = threadIdx.x, i = blockIdx.x * 256 + own;
  sums[own] = in[i];
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    int before = own >= step ? sums[own - step] : 0;
    __syncthreads();
    sums[own] += before;
  }
  if (i < n) out[i] = sums[own];
}
