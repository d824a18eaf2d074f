// The kernel takes no size, and its grid is far too large to simulate whole.
constexpr int N = 100'000'000;
constexpr int THREADS = 128;

__global__ void first_of_each_block(const float* x, float* y) {
  __shared__ float part[THREADS];
  part[threadIdx.x] = x[blockIdx.x * THREADS + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) y[blockIdx.x] = part[0] + part[THREADS - 1];
}

int main() {
  float *x, *y;
  cudaMalloc(&x, N * sizeof(float));
  cudaMalloc(&y, N / THREADS * sizeof(float));
  first_of_each_block<<<N / THREADS, THREADS>>>(x, y);
}
