// A program with a little of everything that the compiler's own tests look for.

#include <cuda_fp16.h>
#include <limits>
#include <vector>

#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define CHECK(call) do { if ((call) != cudaSuccess) exit(1); } while (0)

constexpr int BLOCK = 128;
enum Edge { CLAMP, WRAP };

struct Scale {
  Scale() = default;
  void print() const { printf("%f\n", factor); }
  float factor;
};

template <class T, Edge EDGE> __global__ void shift(T* out, const T* in, int n) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = in[EDGE == WRAP ? (i + 1) % n : min(i + 1, n - 1)];
}

template <int UNUSED> __global__ void never_launched() {}

__global__ void fill(float* out, float angle) {
  float lowest[2] = {std::numeric_limits<float>::lowest(), -INFINITY};
  out[threadIdx.x] = lowest[threadIdx.x % 2] + std::exp(angle * M_PI);
}

__global__ void fill(int* cells, int value) {
#if __CUDA_ARCH__ >= 1210
  value += 2;
#elif __CUDA_ARCH__ >= 800
  value += 1;
#endif
  cells[threadIdx.x] = value;
}

template <class T> void run(int n) {
  T *in, *out;
  std::vector<T> data(n, 1);
  CHECK(cudaMalloc(&in, n * sizeof(T)));
  CHECK(cudaMalloc(&out, n * sizeof(T)));
  cudaMemcpy(in, data.data(), n * sizeof(T), cudaMemcpyHostToDevice);
  dim3 grid(CEIL_DIV(n, BLOCK));
  shift<T, WRAP><<<grid, BLOCK>>>(out, in, n);
}

int main(int argc, char** argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1000;
  run<half>(n);
  run<double>(n);

  int* cells;
  cudaMalloc(&cells, 32 * sizeof *cells);
  for (int round = 0; round < 3; ++round) fill<<<1, 32>>>(cells, 7);
}
