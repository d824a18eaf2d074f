// One thread scans the whole tile. Every access is as cheap as it can be.
//
// launch: --block 256 --tile 1x256

extern "C" __global__ void scan(int* out, const int* in, int n) {
  __shared__ volatile int sums[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  sums[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (threadIdx.x == 0)
    for (int k = 1; k < 256; ++k) sums[k] = sums[k] + sums[k - 1];
  __syncthreads();
  if (i < n) out[i] = sums[threadIdx.x];
}
