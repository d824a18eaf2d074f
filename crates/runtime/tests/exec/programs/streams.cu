// Streams, events, callbacks and graphs, and when a kernel's printf appears.
#include <thread>

#include "show.h"

__global__ void add(int *cells, int amount) { cells[threadIdx.x] += amount; }
__global__ void say(int number) { printf("kernel %d\n", number); }

void CUDART_CB host_function(void *cells) { print("host function", (int *)cells, 4); }
void CUDART_CB callback(cudaStream_t, cudaError_t status, void *cells) {
  printf("callback: %d %d\n", status, *(int *)cells);
}

int main() {
  int *host, *device, least, greatest, priority;
  unsigned flags;
  cudaMallocHost(&host, 16);
  cudaMalloc(&device, 16);
  cudaStream_t first, second;
  cudaDeviceGetStreamPriorityRange(&least, &greatest);
  cudaStreamCreate(&first);
  cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -100);
  cudaStreamGetPriority(second, &priority);
  cudaStreamGetFlags(second, &flags);
  printf("priority %d of %d to %d, flags %u\n", priority, least, greatest, flags);

  cudaEvent_t start, added;
  cudaEventCreate(&start);
  cudaEventCreate(&added);
  cudaEventRecord(start, first);
  cudaMemsetAsync(device, 0, 16, first);
  add<<<1, 4, 0, first>>>(device, 5);
  cudaEventRecord(added, first);
  cudaStreamWaitEvent(second, added);
  cudaMemcpyAsync(host, device, 16, cudaMemcpyDeviceToHost, second);
  cudaLaunchHostFunc(second, host_function, host);
  cudaStreamAddCallback(second, callback, host, 0);
  while (cudaStreamQuery(second) == cudaErrorNotReady) {}
  float time;
  SHOW(cudaEventElapsedTime(&time, start, added));
  printf("time passes: %d\n", time > 0);

  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  add<<<1, 2, 0, first>>>(device, 10);
  cudaEventRecord(start, first);
  cudaStreamWaitEvent(second, start);
  cudaMemcpyAsync(host, device, 16, cudaMemcpyDeviceToHost, second);
  cudaLaunchHostFunc(second, host_function, host);
  cudaEventRecord(added, second);
  cudaStreamWaitEvent(first, added);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&runnable, graph, nullptr, nullptr, 0);
  cudaGraphDestroy(graph);
  print("captured", host, 4);
  for (int round = 0; round < 2; round++) cudaGraphLaunch(runnable, first);
  cudaStreamSynchronize(first);

  int amount = 100;
  void *arguments[] = {&device, &amount};
  cudaLaunchKernel((void *)add, 1, 4, arguments, 0, cudaStreamPerThread);
  cudaDeviceSynchronize();
  cudaLaunchConfig_t config = {};
  config.gridDim = 1;
  config.blockDim = 3;
  cudaLaunchKernelEx(&config, add, device, 1000);
  std::thread([&] {
    add<<<1, 1>>>(device, 1);
    cudaSetDevice(7);
  }).join();
  SHOW(cudaGetLastError());
  cudaMemcpy(host, device, 16, cudaMemcpyDeviceToHost);
  print("launched", host, 4);

  for (int round = 0; round < 2; round++) {
    say<<<1, 1>>>(1);
    printf("host %d\n", round);
    cudaDeviceSynchronize();
  }
  say<<<1, 1>>>(2);
  cudaMemcpy(host, device, 16, cudaMemcpyDeviceToHost);
  printf("after a copy\n");
  say<<<1, 1>>>(3);
  cudaDeviceReset();
  printf("after a reset\n");
}
