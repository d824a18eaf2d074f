// Sums go up a tree, and down again.
//
// launch: --block 128 --tile 1x256

extern "C" __global__ void scan(int* out, const int* in, int n) {
  __shared__ int sums[256];
  int first = blockIdx.x * 256;
  for (int k = threadIdx.x; k < 256; k += 128) sums[k] = first + k < n ? in[first + k] : 0;
  for (int step = 1; step <= 128; step *= 2) {
    __syncthreads();
    int k = (threadIdx.x + 1) * 2 * step - 1;
    if (k < 256) sums[k] += sums[k - step];
  }
  for (int step = 64; step > 0; step /= 2) {
    __syncthreads();
    int k = (threadIdx.x + 1) * 2 * step - 1;
    if (k + step < 256) sums[k + step] += sums[k];
  }
  __syncthreads();
  for (int k = threadIdx.x; k < 256 && first + k < n; k += 128) out[first + k] = sums[k];
}
