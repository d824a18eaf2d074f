#include <tile_side.h>
namespace mine {
template <class T> __device__ void move(T* to, const T* from, int n) {
  int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
  to[x * n + y] = from[y * n + x];
}
__global__ void flip(int n, const short* from, short* to) { move(to, from, n); }
__global__ void flip(const double* from, double* to, int n) { move(to, from, n); }
}
