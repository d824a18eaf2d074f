// Each thread adds up many values. Its block then halves those sums again and again in shared
// memory, and adds one number to the result.
//
// launch: --block 256 --tile 1x4096

constexpr int BLOCK = 256;
constexpr int TILE = 4096;

extern "C" __global__ void add_up(float* sum, const float* in, int n) {
  __shared__ float partial[BLOCK];

  // These loads do not need each other, so they are all on their way at once.
  float own = 0;
  for (int pass = 0; pass < TILE / BLOCK; ++pass) {
    int i = blockIdx.x * TILE + pass * BLOCK + threadIdx.x;
    own += i < n ? in[i] : 0;
  }
  partial[threadIdx.x] = own;

  // The first `half` threads work, so whole warps rest and neighbours use neighbouring banks.
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    // Each thread goes on to read a sum that another wrote.
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }

  if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}
