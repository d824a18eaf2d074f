// Names that CUDA 13 removed and that older course material uses. This header is added only
// when a program does not compile without it.
#pragma once

#if defined(__cplusplus) && __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#if CUDART_VERSION >= 13000

struct cudaDeviceProp12 : cudaDeviceProp {
  int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode;
  int maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
};

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp12 *properties, int device) {
  cudaError_t error = cudaGetDeviceProperties(static_cast<cudaDeviceProp *>(properties), device);
  if (error != cudaSuccess) return error;
  auto ask = [device](int &field, cudaDeviceAttr which) { cudaDeviceGetAttribute(&field, which, device); };
  ask(properties->clockRate, cudaDevAttrClockRate);
  ask(properties->memoryClockRate, cudaDevAttrMemoryClockRate);
  ask(properties->deviceOverlap, cudaDevAttrGpuOverlap);
  ask(properties->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout);
  ask(properties->computeMode, cudaDevAttrComputeMode);
  ask(properties->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth);
  ask(properties->singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio);
  properties->cooperativeMultiDeviceLaunch = 0;
  return cudaSuccess;
}
#define cudaDeviceProp cudaDeviceProp12

inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

// These two took a device's number where they now take a location.
inline cudaMemLocation cudaLocationOfDevice(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}
inline cudaError_t cudaMemPrefetchAsync(const void *start, size_t bytes, int device, cudaStream_t stream = 0) {
  return cudaMemPrefetchAsync(start, bytes, cudaLocationOfDevice(device), 0, stream);
}
inline cudaError_t cudaMemAdvise(const void *start, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(start, bytes, advice, cudaLocationOfDevice(device));
}

#endif
#endif
