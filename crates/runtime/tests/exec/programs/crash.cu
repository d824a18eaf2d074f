// A kernel that crashes makes every later call fail. The argument says how it crashes.
#include <cassert>

#include "show.h"

__global__ void crash(char how, int *cells) {
  if (how == 'n') cells[1ll << 36] = 1;
  if (how == 'm') *(int *)((char *)cells + 1) = 1;
  if (how == 't') __trap();
  assert(how != 'a');
}

int main(int, char **arguments) {
  int *cells, number;
  cudaMalloc(&cells, 64);
  crash<<<1, 1>>>(arguments[1][0], cells);
  SHOW(cudaGetLastError());
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  SHOW(cudaGetDeviceCount(&number));
  SHOW(cudaMemcpy(&number, cells, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMalloc(&cells, 64));
  LAST(crash<<<1, 1>>>(0, cells));
  SHOW(cudaFree(cells));
  SHOW(cudaDeviceReset());
}
