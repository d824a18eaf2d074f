// Adds each float to the one after it. The next line says how to launch the kernel.
// launch: --block 256 --grid 4 --args in[1025],out[1024] --expect nothing

__global__ void add_neighbours(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + in[i + 1];
}
