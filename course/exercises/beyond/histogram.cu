// Count how often each value from 0 to 255 occurs; the bins start at 0. This kernel is right, but
// it makes a global atomic for every value. Make it fast: the points follow its estimated time
// for 16 million values.
//
// launch: --block 256 --tile 1x256

constexpr int BINS = 256;
constexpr int BLOCK = 256;

extern "C" __global__ void count(unsigned* bins, const int* values, int n) {
  // TODO: count in shared memory, and give each block enough values to make that pay.
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) atomicAdd(&bins[values[i]], 1u);
}
