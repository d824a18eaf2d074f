#include <cstdio>
#define SIDE 16
__global__ void flip(const int* a, int* b, int nx, int ny) {
  extern __shared__ int t[];
  int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
  if (x < nx && y < ny) t[threadIdx.y * SIDE + threadIdx.x] = a[y * nx + x];
  __syncthreads();
  x = blockIdx.y * SIDE + threadIdx.x, y = blockIdx.x * SIDE + threadIdx.y;
  if (x < ny && y < nx) b[y * ny + x] = t[threadIdx.x * SIDE + threadIdx.y];
}
void run(const int* a, int* b, int nx, int ny) {
  dim3 threads(SIDE, SIDE), blocks((nx + SIDE - 1) / SIDE, (ny + SIDE - 1) / SIDE);
  flip<<<blocks, threads, SIDE * SIDE * sizeof(int)>>>(a, b, nx, ny);
}
