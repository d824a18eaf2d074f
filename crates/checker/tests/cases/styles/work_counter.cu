// Blocks take their tiles from an atomic counter, and threads their rows from a shared one.
__device__ unsigned next_tile;
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ unsigned tile, next_cell;
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    tile = atomicInc(&next_tile, gridDim.x * gridDim.y - 1);
    next_cell = 0;
  }
  __syncthreads();
  for (unsigned cell; (cell = atomicAdd(&next_cell, 1)) < 32 * 32;) {
    int row = tile / gridDim.x * 32 + cell / 32, col = tile % gridDim.x * 32 + cell % 32;
    atomicExch(&out[col * n + row], in[row * n + col]);
  }
}
