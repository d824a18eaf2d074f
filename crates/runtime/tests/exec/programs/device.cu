// What the device says about itself and about kernels.
#include "show.h"

__global__ void plain(float *out) { *out = 1; }

__global__ void __launch_bounds__(256) tiled(float *out) {
  __shared__ float tile[5000];
  tile[threadIdx.x] = *out;
  __syncthreads();
  out[threadIdx.x] = tile[255 - threadIdx.x];
}

// It keeps 100 values in registers at once.
__global__ void hungry(volatile float *cells) {
  float kept[100];
#pragma unroll
  for (int i = 0; i < 100; i++) kept[i] = cells[i];
#pragma unroll
  for (int i = 0; i < 100; i++) cells[i] = kept[99 - i];
}

template <class Kernel> void describe(const char *name, Kernel kernel) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
  printf("%s: %d registers, %zu shared, %zu local, %d threads, %d dynamic, version %d\n", name,
         attributes.numRegs, attributes.sharedSizeBytes, attributes.localSizeBytes,
         attributes.maxThreadsPerBlock, attributes.maxDynamicSharedSizeBytes, attributes.ptxVersion);
  for (int shared : {0, 7000, 28000, 60000}) {
    for (int threads : {1, 32, 96, 200, 256, 640, 1024, 2048}) {
      int blocks = -1;
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
      printf(" %d", blocks);
    }
    int grid, block;
    cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel, shared);
    printf(", best %d x %d\n", grid, block);
  }
}

int main() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
#define FIELD(name) printf(#name " %lld\n", (long long)device.name)
  FIELD(major), FIELD(minor), FIELD(multiProcessorCount), FIELD(warpSize), FIELD(totalGlobalMem);
  FIELD(maxThreadsPerBlock), FIELD(maxThreadsPerMultiProcessor), FIELD(maxBlocksPerMultiProcessor);
  FIELD(maxThreadsDim[2]), FIELD(maxGridSize[0]), FIELD(maxGridSize[1]), FIELD(regsPerBlock);
  FIELD(sharedMemPerBlock), FIELD(sharedMemPerBlockOptin), FIELD(sharedMemPerMultiprocessor);
  FIELD(totalConstMem), FIELD(l2CacheSize), FIELD(memoryBusWidth), FIELD(memPitch);
  FIELD(canMapHostMemory), FIELD(managedMemory), FIELD(concurrentKernels), FIELD(unifiedAddressing);
  FIELD(concurrentManagedAccess), FIELD(asyncEngineCount), FIELD(maxTexture2D[1]);

  for (cudaLimit limit : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize}) {
    size_t value;
    cudaDeviceGetLimit(&value, limit);
    printf("limit %d: %zu\n", limit, value);
  }
  describe("plain", plain);
  describe("tiled", tiled);
  describe("hungry", hungry);
  cudaGetLastError();
  LAST(hungry<<<1, 1024>>>(nullptr));
}
