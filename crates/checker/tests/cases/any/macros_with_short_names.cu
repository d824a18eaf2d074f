#include <cuda_fp16.h>
#define N 32
#define Type int
__global__ void flip(const T* a, T* b, Type n) {
  int x = blockIdx.x * N + threadIdx.x, y = blockIdx.y * N + threadIdx.y;
  b[x * n + y] = a[y * n + x + SLIP];
}
