// Multiplies two square matrices, with one thread for each cell of the result.

extern "C" __global__ void product(float* out, const float* a, const float* b, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  out[row * n + col] = sum;
}
