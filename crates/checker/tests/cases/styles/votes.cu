// Votes, and shuffles among the lanes that a ballot names.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  bool inside = x < cols && y < rows;
  unsigned mask = __ballot_sync(~0u, inside);
  if (__syncthreads_count(inside) == 0 || !__any_sync(~0u, inside) || !inside) return;
  float value = in[y * cols + x];
  float next = __shfl_down_sync(mask, value, 1), back = __shfl_up_sync(mask, next, 1);
  out[x * rows + y] = threadIdx.x == 0 ? __shfl_sync(1, value, 0) : back;
}
