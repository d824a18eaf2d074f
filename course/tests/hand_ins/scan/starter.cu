// Each run of 256 values becomes its running sums.
//
// launch: --block 256 --tile 1x256

extern "C" __global__ void scan(int* out, const int* in, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= n) return;
  int sum = 0;
  for (int k = blockIdx.x * 256; k <= i; ++k) sum += in[k];
  out[i] = sum;
}
