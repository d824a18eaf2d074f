// The host's grid leaves out the end of a vector that is too long to simulate.
__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
  int N = 10000000 + 77;
  float *x, *y, *h = (float*)malloc(N * 4);
  cudaMalloc(&x, N * sizeof(float));
  cudaMalloc(&y, N * sizeof(float));
  cudaMemcpy(x, h, N * 4, cudaMemcpyHostToDevice);
  cudaMemcpy(y, h, N * 4, cudaMemcpyHostToDevice);
  saxpy<<<N / 256, 256>>>(N, 2.0f, x, y);
}
