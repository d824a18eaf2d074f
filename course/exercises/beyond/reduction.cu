// Add up n floats; `*sum` starts at 0. This kernel is right, but every thread queues for the same
// address. Make it fast: the points follow its estimated time for 16 million floats.
//
// launch: --block 256 --tile 1x256

constexpr int BLOCK = 256;

extern "C" __global__ void add_up(float* sum, const float* in, int n) {
  // TODO: make one atomicAdd for each block, and give each block enough values to make that pay.
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) atomicAdd(sum, in[i]);
}
