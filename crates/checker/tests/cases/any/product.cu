// launch: --block 16x16 --tile 16x16 --expect product_reference.cu
__global__ void product(float* c, const float* a, const float* b, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[y][x] = a[row * n + k + x];
    right[y][x] = b[(k + y) * n + col];
    __syncthreads();
    for (int i = 15; i >= FIRST; --i) sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  c[row * n + col] = RESULT;
}
