// Add up n floats; `*sum` starts at 0. This kernel is right, but every thread queues for the same
// address. Let each block add up its own part first, and keep the lanes of its warps together.
//
// launch: --block 256 --tile 1x256 --args zeros[1],in,cols --expect .given/reduction/reference.cu

constexpr int BLOCK = 256;

extern "C" __global__ void add_up(float* sum, const float* in, int n) {
  // TODO: make one atomicAdd for each block.
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) atomicAdd(sum, in[i]);
}
