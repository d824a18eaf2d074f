// A plain product of two N x N matrices. g++ builds the same loops for the processor.
#include <cstdio>
#include <vector>

constexpr int N = 768, SIDE = 16;

#ifdef __CUDACC__
__host__ __device__
#endif
inline void one_cell(float *c, const float *a, const float *b, int row, int col) {
  float sum = 0;
  for (int k = 0; k < N; k++) sum += a[row * N + k] * b[k * N + col];
  c[row * N + col] = sum;
}

#ifdef __CUDACC__
__global__ void product(float *c, const float *a, const float *b) {
  one_cell(c, a, b, blockIdx.y * SIDE + threadIdx.y, blockIdx.x * SIDE + threadIdx.x);
}

void multiply(float *c, const float *a, const float *b) {
  const size_t bytes = sizeof(float) * N * N;
  float *on_device[3];
  for (float *&matrix : on_device) cudaMalloc(&matrix, bytes);
  cudaMemcpy(on_device[1], a, bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(on_device[2], b, bytes, cudaMemcpyHostToDevice);
  product<<<dim3(N / SIDE, N / SIDE), dim3(SIDE, SIDE)>>>(on_device[0], on_device[1], on_device[2]);
  cudaMemcpy(c, on_device[0], bytes, cudaMemcpyDeviceToHost);
}
#else
void multiply(float *c, const float *a, const float *b) {
  for (int row = 0; row < N; row++)
    for (int col = 0; col < N; col++) one_cell(c, a, b, row, col);
}
#endif

int main() {
  std::vector<float> a(N * N), b(N * N), c(N * N);
  for (int cell = 0; cell < N * N; cell++) a[cell] = cell % 5, b[cell] = cell % 7;
  multiply(c.data(), a.data(), b.data());
  double total = 0;
  for (float cell : c) total += cell;
  printf("%.0f\n", total);
}
