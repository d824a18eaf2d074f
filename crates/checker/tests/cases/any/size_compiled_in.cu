#ifndef N
#define N 96
#endif
__global__ void flip(const float in[][N], float out[][N]) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  out[x][y] = in[y][x];
}
