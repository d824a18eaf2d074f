// Subtract the mean from each of n values.
//
// launch: --kernel add_up --block 256 --tile 1x256
// launch: --kernel subtract --block 256 --tile 1x256

extern "C" __global__ void add_up(float* total, const float* in, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) atomicAdd(total, in[i]);
}

extern "C" __global__ void subtract(float* out, const float* in, const float* total, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) out[i] = in[i] - *total / n;
}
