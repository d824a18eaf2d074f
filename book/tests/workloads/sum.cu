// Adds up a vector. Each warp adds its part with shuffles, and then adds that to the total.

constexpr int THREADS = 256;
constexpr int EACH = 4;

extern "C" __global__ void sum(float* total, const float* in, int n) {
  float own = 0;
  for (int k = 0; k < EACH; ++k) {
    int index = (blockIdx.x * EACH + k) * THREADS + threadIdx.x;
    if (index < n) own += in[index];
  }
  for (int apart = 16; apart > 0; apart /= 2) own += __shfl_down_sync(~0u, own, apart);
  if (threadIdx.x % 32 == 0) atomicAdd(total, own);
}
