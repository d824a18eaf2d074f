// Host code that g++ compiles by itself, so nothing checks its reads. It uses only the driver.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

// Fills so many cells, but for one, and adds them all up.
int main(int, char **arguments) {
  int count = atoi(arguments[1]), left_out = atoi(arguments[2]);
  CUcontext context;
  int *cells;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuMemAllocHost((void **)&cells, count * sizeof(int));
  for (int i = 0; i < count; i++)
    if (i != left_out) cells[i] = 1;
  int sum = 0;
  for (int i = 0; i < count; i++) sum += cells[i];
  printf("%d\n", sum);
}
