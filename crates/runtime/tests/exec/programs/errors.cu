// Bad calls, and the errors that they return.
#include <cstdlib>

#include "show.h"

__device__ int table[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void dynamic(int *out) {
  extern __shared__ int cells[];
  cells[0] = 1;
  *out = cells[0];
}

int main() {
  int host[64] = {}, other[64] = {}, *device, *second, *none, number;
  size_t pitch;
  float time;
  cudaMalloc(&device, 128);
  cudaMalloc(&second, 128);
  cudaMemset(device, 0, 128);

  SHOW(cudaSetDevice(7));
  SHOW(cudaPeekAtLastError());
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaGetLastError());
  cudaDeviceProp properties;
  SHOW(cudaGetDeviceProperties(&properties, 7));
  SHOW(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)9999, 0));
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaDeviceCanAccessPeer(&number, 0, 0));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));

  SHOW(cudaMalloc(&none, 1ull << 40));
  SHOW(cudaMalloc(&none, 0));
  printf("null: %d\n", none == nullptr);
  SHOW(cudaMallocManaged(&none, 0));
  SHOW(cudaMallocHost(&none, 0));
  SHOW(cudaMallocPitch(&none, &pitch, 0, 0));
  SHOW(cudaMalloc((void **)nullptr, 4));
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(host));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(host));
  SHOW(cudaFreeHost(device));
  cudaMallocHost(&none, 64);
  SHOW(cudaFree(none));
  SHOW(cudaHostUnregister(host));
  SHOW(cudaHostGetDevicePointer(&none, host, 0));
  SHOW(cudaHostRegister(host, sizeof host, 0));
  SHOW(cudaHostRegister(host, sizeof host, 0));
  SHOW(cudaHostUnregister(host));

  SHOW(cudaMemcpy(device, host, 132, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, device + 1, 128, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(second, device, 256, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, (cudaMemcpyKind)9));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(second, device, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(second, device, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(host, other, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(device, 64, host, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 132));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset2D(device, 8, 0, 16, 2));
  SHOW(cudaMemcpyToSymbol(table, host, 20));
  SHOW(cudaMemcpyToSymbol(table, host, 8, 12));
  SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyToSymbol(host, other, 4));
  SHOW(cudaMemcpy(table, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaFree(second));
  SHOW(cudaFree(second));
  SHOW(cudaMemcpy(second, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(second, 0, 4));

  cudaEvent_t start, stop, untimed;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  cudaEventRecord(start);
  cudaEventRecord(untimed);
  cudaDeviceSynchronize();
  SHOW(cudaEventQuery(stop));
  SHOW(cudaEventElapsedTime(&time, start, stop));
  SHOW(cudaEventElapsedTime(&time, start, untimed));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaStreamDestroy(nullptr));

  cudaGetLastError();
  LAST(nothing<<<0, 1>>>());
  LAST(nothing<<<1, 0>>>());
  LAST(nothing<<<1, 1025>>>());
  LAST(nothing<<<1, dim3(64, 64)>>>());
  LAST(nothing<<<1, dim3(1, 1, 65)>>>());
  LAST(nothing<<<dim3(1, 65536), 1>>>());
  LAST(bounded<<<1, 128>>>());
  LAST(dynamic<<<1, 1, 49152>>>(device));
  LAST(dynamic<<<1, 1, 49153>>>(device));
  SHOW(cudaFuncSetAttribute(dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
  SHOW(cudaFuncSetAttribute(dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  cudaGetLastError();
  LAST(dynamic<<<1, 1, 100000>>>(device));
  LAST(dynamic<<<1, 1, 100001>>>(device));
  SHOW(cudaLaunchKernel((void *)print, 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchCooperativeKernel((void *)nothing, 100000, 1024, nullptr, 0, 0));

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamSynchronize(stream));
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaMalloc(&none, 4));
  SHOW(cudaStreamEndCapture(stream, &graph));
  for (int code : {0, 1, 2, 9, 700, 12345}) printf("%s\n", cudaGetErrorString((cudaError_t)code));
  SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
}
