// `INFINITY` needs no header under nvcc.
__global__ void k(float* o) {
  o[threadIdx.x] = -INFINITY;
}
