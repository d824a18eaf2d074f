// A table in constant memory, and one that the compiler makes.
__constant__ int ORDER[4] = {24, 0, 16, 8};
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  const unsigned char rows[8] = {3, 1, 4, 0, 5, 7, 2, 6};
  for (int pass = 0; pass < 4; ++pass) {
    int row = ORDER[pass] + rows[threadIdx.y];
    tile[row][col] = in[(top + row) * n + left + col];
  }
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
}
