// The runtime's calls that depend on CUDA's headers. Only a program built from source has them.
#include "connection.h"

#include <cuda_runtime_api.h>
#include <string.h>

// Every object that our nvcc makes calls this, so that no real CUDA library can be linked with it.
void this_was_built_by_episodes_exec__clean_the_build_and_build_again(void) {}

__attribute__((constructor(103))) static void start(void) { ASK("hostStarts", CUDART_VERSION); }

// ---- `kernel<<<...>>>(...)` saves its configuration, works out its arguments, and launches.
// An argument may itself launch a kernel, so the configurations form a stack.

enum { MOST_NESTED = 32 };
static __thread struct configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
} configurations[MOST_NESTED];
static __thread unsigned saved;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  configurations[saved++ % MOST_NESTED] = (struct configuration){grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream) {
  if (saved == 0) return ASK("cudaLaunchWithoutConfiguration", 0);
  struct configuration last = configurations[--saved % MOST_NESTED];
  *grid = last.grid, *block = last.block, *shared_bytes = last.shared_bytes, *stream = last.stream;
  return cudaSuccess;
}

// ---- Each processor passes large structures in its own way, so these go by their addresses.

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *box, struct cudaExtent size) {
  box->xsize = size.width, box->ysize = size.height;
  word rows = size.height * size.depth;
  return ASK("cudaMallocPitch", (word)&box->ptr, (word)&box->pitch, size.width, rows);
}

#define FILL_3D(name)                                                                   \
  cudaError_t name(struct cudaPitchedPtr box, int value, struct cudaExtent size) {      \
    return ASK(#name, (word)&box, value, (word)&size);                                  \
  }
#define FILL_3D_ASYNC(name)                                                             \
  cudaError_t name(struct cudaPitchedPtr box, int value, struct cudaExtent size,        \
                   cudaStream_t stream) {                                               \
    return ASK(#name, (word)&box, value, (word)&size, (word)stream);                    \
  }
FILL_3D(cudaMemset3D)
FILL_3D(cudaMemset3D_ptds)
FILL_3D_ASYNC(cudaMemset3DAsync)
FILL_3D_ASYNC(cudaMemset3DAsync_ptsz)

// ---- Fractions are passed in registers of their own, so these go by their addresses too.

#define DRAW_NORMAL(name, Real)                                                         \
  int name(void *generator, Real *array, size_t count, Real mean, Real deviation) {     \
    double shape[2] = {mean, deviation};                                                \
    return ASK(#name, (word)generator, (word)array, count, (word)shape);                \
  }
DRAW_NORMAL(curandGenerateNormal, float)
DRAW_NORMAL(curandGenerateNormalDouble, double)
DRAW_NORMAL(curandGenerateLogNormal, float)
DRAW_NORMAL(curandGenerateLogNormalDouble, double)

// ---- Programs find the driver's functions this way, so that they need not link the driver.

int cuGetProcAddress_v2(const char *name, void **function, int version, word flags, int *missing);

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status) {
  ASK("cudaFree", 0);  // This starts the driver.
  return cuGetProcAddress_v2(name, function, version, flags, (int *)status);
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

// ---- The fields of `cudaDeviceProp` move from one release to the next.

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
  int attributes[256] = {0};
  if (!properties) return cudaErrorInvalidValue;
  memset(properties, 0, sizeof *properties);
  cudaError_t error = ASK("cudaGetDeviceProperties", (word)attributes, device,
                          (word)properties->name, (word)&properties->totalGlobalMem);
#define SET(field, attribute) properties->field = attributes[cudaDevAttr##attribute]
#define SET2(field, prefix, a, b) SET(field[0], prefix##a), SET(field[1], prefix##b)
#define SET3(field, prefix, a, b, c) SET2(field, prefix, a, b), SET(field[2], prefix##c)
  SET(major, ComputeCapabilityMajor), SET(minor, ComputeCapabilityMinor);
  SET(multiProcessorCount, MultiProcessorCount), SET(warpSize, WarpSize);
  SET3(maxThreadsDim, MaxBlockDim, X, Y, Z), SET3(maxGridSize, MaxGridDim, X, Y, Z);
  SET(maxThreadsPerBlock, MaxThreadsPerBlock);
  SET(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
  SET(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
  SET(regsPerBlock, MaxRegistersPerBlock);
  SET(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);

  SET(sharedMemPerBlock, MaxSharedMemoryPerBlock);
  SET(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
  SET(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
  SET(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
  SET(totalConstMem, TotalConstantMemory);
  SET(memPitch, MaxPitch), SET(memoryBusWidth, GlobalMemoryBusWidth), SET(ECCEnabled, EccEnabled);
  SET(l2CacheSize, L2CacheSize), SET(persistingL2CacheMaxSize, MaxPersistingL2CacheSize);
  SET(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize);
  SET(globalL1CacheSupported, GlobalL1CacheSupported);
  SET(localL1CacheSupported, LocalL1CacheSupported);

  SET(canMapHostMemory, CanMapHostMemory), SET(unifiedAddressing, UnifiedAddressing);
  SET(managedMemory, ManagedMemory), SET(concurrentManagedAccess, ConcurrentManagedAccess);
  SET(hostRegisterSupported, HostRegisterSupported);
  SET(memoryPoolsSupported, MemoryPoolsSupported);
  SET(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem);
  SET(concurrentKernels, ConcurrentKernels), SET(asyncEngineCount, AsyncEngineCount);
  SET(streamPrioritiesSupported, StreamPrioritiesSupported);
  SET(cooperativeLaunch, CooperativeLaunch);
  SET(computePreemptionSupported, ComputePreemptionSupported), SET(pciBusID, PciBusId);

  SET(textureAlignment, TextureAlignment), SET(texturePitchAlignment, TexturePitchAlignment);
  SET(surfaceAlignment, SurfaceAlignment), SET(maxTexture1D, MaxTexture1DWidth);
  SET2(maxTexture2D, MaxTexture2D, Width, Height);
  SET3(maxTexture3D, MaxTexture3D, Width, Height, Depth);
  SET2(maxTexture1DLayered, MaxTexture1DLayered, Width, Layers);
  SET3(maxTexture2DLayered, MaxTexture2DLayered, Width, Height, Layers);
  SET(maxTexture1DMipmap, MaxTexture1DMipmappedWidth);
  SET(maxTextureCubemap, MaxTextureCubemapWidth);
  SET2(maxTexture2DMipmap, MaxTexture2DMipmapped, Width, Height);
  SET2(maxTexture2DGather, MaxTexture2DGather, Width, Height);
  SET3(maxTexture2DLinear, MaxTexture2DLinear, Width, Height, Pitch);
  SET3(maxTexture3DAlt, MaxTexture3D, WidthAlt, HeightAlt, DepthAlt);
  SET2(maxTextureCubemapLayered, MaxTextureCubemapLayered, Width, Layers);
  SET(maxSurface1D, MaxSurface1DWidth), SET2(maxSurface2D, MaxSurface2D, Width, Height);
  SET3(maxSurface3D, MaxSurface3D, Width, Height, Depth);
  SET(maxSurfaceCubemap, MaxSurfaceCubemapWidth);
  SET2(maxSurface1DLayered, MaxSurface1DLayered, Width, Layers);
  SET3(maxSurface2DLayered, MaxSurface2DLayered, Width, Height, Layers);
  SET2(maxSurfaceCubemapLayered, MaxSurfaceCubemapLayered, Width, Layers);

  SET(clusterLaunch, ClusterLaunch);
  SET(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported);
  SET(sparseCudaArraySupported, SparseCudaArraySupported), SET(ipcEventSupported, IpcEventSupport);
  SET(timelineSemaphoreInteropSupported, TimelineSemaphoreInteropSupported);
  SET(gpuDirectRDMASupported, GPUDirectRDMASupported);
  SET(gpuDirectRDMAFlushWritesOptions, GPUDirectRDMAFlushWritesOptions);
  SET(gpuDirectRDMAWritesOrdering, GPUDirectRDMAWritesOrdering);
  SET(memoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes);
  SET(deferredMappingCudaArraySupported, DeferredMappingCudaArraySupported);
  SET(unifiedFunctionPointers, UnifiedAddressing);
#if CUDART_VERSION < 13000
  SET(clockRate, ClockRate), SET(memoryClockRate, MemoryClockRate), SET(deviceOverlap, GpuOverlap);
#endif
  return error;
}
