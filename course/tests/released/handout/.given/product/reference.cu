// Multiply two n x n matrices: c = a b, and n is a multiple of 32. This kernel is right, but every
// thread loads a whole row and a whole column for itself. Let a block share what it loads.
//
// launch: --block 16x16 --tile 16x16 --args out,in,in,rows --expect .given/product/reference.cu

constexpr int TILE = 16;

extern "C" __global__ void multiply(float* c, const float* a, const float* b, int n) {
  // TODO: go along k a tile at a time, with one tile of `a` and one of `b` in shared memory.
  int row = blockIdx.y * TILE + threadIdx.y;
  int col = blockIdx.x * TILE + threadIdx.x;

  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
