// An `unsigned` index wraps around at the host's size, and stays inside the vector.
__global__ void t(size_t n, const float* x, float* y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}

int main() {
  size_t n = 5ull << 30;
  float *a, *b;
  cudaMalloc(&a, n * 4);
  cudaMalloc(&b, n * 4);
  t<<<n / 256, 256>>>(n, a, b);
}
