// Every error that the runtime or the driver has a name for.
#include <cuda.h>

#include <cstdio>
#include <cstring>

int main() {
  for (int code = 0; code < 1000; code++) {
    const char *runtime = cudaGetErrorName((cudaError_t)code), *driver = nullptr;
    bool is_known = strncmp(runtime, "cuda", 4) == 0;
    if (cuGetErrorName((CUresult)code, &driver) != CUDA_SUCCESS) driver = nullptr;
    if (!is_known && !driver) continue;
    const char *meaning = cudaGetErrorString((cudaError_t)code);
    if (!is_known) cuGetErrorString((CUresult)code, &meaning);
    printf("%d %s %s %s\n", code, is_known ? runtime : "-", driver ? driver : "-", meaning);
  }
}
