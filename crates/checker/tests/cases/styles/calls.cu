// Real calls, with a struct, a barrier and generic pointers to three kinds of memory.
struct Cell { int row; short col; };
__device__ __noinline__ Cell flip(Cell cell) { return {cell.col, short(cell.row)}; }
__device__ __noinline__ void move(float* to, const float* from) { *to = *from; }
__device__ __noinline__ void wait() { __syncthreads(); }
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) {
    float held;
    move(&held, &in[(top + row) * n + left + col]);
    move(&tile[row][col], &held);
  }
  wait();
  for (int row = threadIdx.y; row < 32; row += 8) {
    Cell from = flip({row, short(col)});
    move(&out[(left + row) * n + top + col], &tile[from.row][from.col]);
  }
}
