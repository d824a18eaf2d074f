// Count how often each value from 0 to 255 occurs; the bins start at 0. This kernel is right, but
// it makes a global atomic for every value. Let each block count in bins of its own first.
//
// launch: --block 256 --tile 1x256 --args zeros[256],in,cols --expect .given/histogram/reference.cu

constexpr int BINS = 256;
constexpr int BLOCK = 256;

extern "C" __global__ void count(unsigned* bins, const int* values, int n) {
  // TODO: count in shared memory, and give each block enough values to make that pay.
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) atomicAdd(&bins[values[i]], 1u);
}
