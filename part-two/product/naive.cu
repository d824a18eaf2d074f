// Multiply two square matrices, with one thread for each cell of the result.

constexpr int TILE = 32;

extern "C" __global__ void product(float* c, const float* a, const float* b, int n) {
  // The corner of the block's tile of c, and the thread's cell in that tile.
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[(top + row) * n + k] * b[k * n + left + col];
  c[(top + row) * n + left + col] = sum;
}
