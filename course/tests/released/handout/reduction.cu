// Each block halves its part again and again in shared memory, and adds one number to the sum.
//
// launch: --block 256 --tile 1x256

constexpr int BLOCK = 256;

extern "C" __global__ void add_up(float* sum, const float* in, int n) {
  __shared__ float partial[BLOCK];
  int i = blockIdx.x * BLOCK + threadIdx.x;
  partial[threadIdx.x] = i < n ? in[i] : 0;

  for (int half = 1; half < BLOCK; half *= 2) {
    // Each thread goes on to read a sum that another wrote.
    __syncthreads();
    if (threadIdx.x % (2 * half) == 0) partial[threadIdx.x] += partial[threadIdx.x + half];
  }

  if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}
