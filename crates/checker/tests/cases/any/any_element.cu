#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Pixel { unsigned char r, g, b; };
struct Large { float cells[5]; };
// `Kept` is the type in which each element makes its way.
template <class T, class Kept = T> __global__ void flip(T* __restrict__ a, T* __restrict__ b, size_t n) {
  size_t x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  Kept kept = a[y * n + x];
  b[x * n + y] = kept;
}
