// A product of square matrices, in doubles. `episodes check` holds the other kernels to this one.
// launch: --block 32x8 --tile 8x32

extern "C" __global__ void product(float* c, const float* a, const float* b, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;

  double sum = 0;
  for (int k = 0; k < n; ++k) sum += double(a[row * n + k]) * b[k * n + col];
  c[row * n + col] = sum;
}
