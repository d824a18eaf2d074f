// Subtract the mean from each of n values.
//
// launch: --kernel add_up --block 256 --tile 1x256
// launch: --kernel subtract --block 256 --tile 1x256

extern "C" __global__ void add_up(float* total, const float* in, int n) {
  __shared__ float partial[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  partial[threadIdx.x] = i < n ? in[i] : 0;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

extern "C" __global__ void subtract(float* out, const float* in, const float* total, int n) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) out[i] = in[i] - *total / n;
}
