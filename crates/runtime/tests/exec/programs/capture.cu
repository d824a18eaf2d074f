// What may and may not be done while a stream is captured, and work that is not ready.
#include <cstring>
#include <thread>

#include "show.h"

__global__ void count(int *cell) { ++*cell; }
__global__ void dawdle(long long cycles) {
  if (cycles > 0)
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

cudaStream_t blocking, first, second;
cudaGraph_t graph;

void begin(const char *title, cudaStream_t stream,
           cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGetLastError();
  printf("\n%s\n", title);
  SHOW(cudaStreamBeginCapture(stream, mode));
}

void end(cudaStream_t stream) {
  cudaStreamCaptureStatus status;
  cudaStreamIsCapturing(stream, &status);
  printf("status %d\n", status);
  SHOW(cudaStreamEndCapture(stream, &graph));
}

void CUDART_CB call_cuda(void *cell) { SHOW(cudaMemsetAsync(cell, 0, 4)); }

int main() {
  int *cell, *other, number = 0;
  float time;
  cudaEvent_t start, fork, join;
  cudaStreamCaptureStatus status;
  cudaMalloc(&cell, 4);
  cudaMemset(cell, 0, 4);
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreate(&start);
  cudaEventCreate(&fork);
  cudaEventCreate(&join);
  count<<<1, 1>>>(cell);
  dawdle<<<1, 1>>>(0);
  cudaEventRecord(start);
  cudaDeviceSynchronize();

  begin("the default stream, beside a blocking one", blocking);
  SHOW(cudaStreamIsCapturing(0, &status));
  SHOW(cudaMemsetAsync(cell, 0, 4));
  SHOW(cudaMemsetAsync(cell, 0, 4, blocking));
  end(blocking);
  begin("a blocking copy, beside a blocking stream", blocking);
  SHOW(cudaMemcpy(&number, cell, 4, cudaMemcpyDeviceToHost));
  end(blocking);
  begin("the default stream, beside a non-blocking one", first);
  SHOW(cudaMemsetAsync(cell, 0, 4));
  SHOW(cudaMemcpy(&number, cell, 4, cudaMemcpyDeviceToHost));
  end(first);
  begin("a wait for another stream", first);
  SHOW(cudaStreamSynchronize(second));
  end(first);
  begin("a wait for another event", first);
  SHOW(cudaEventSynchronize(start));
  end(first);
  begin("a wait for the device", first, cudaStreamCaptureModeRelaxed);
  SHOW(cudaMalloc(&other, 4));
  SHOW(cudaDeviceSynchronize());
  end(first);
  begin("a question", first);
  SHOW(cudaStreamQuery(first));
  end(first);
  begin("twice", first);
  SHOW(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  end(first);

  begin("a fork that is not joined", first);
  cudaEventRecord(fork, first);
  SHOW(cudaStreamWaitEvent(second, fork));
  count<<<1, 1, 0, second>>>(cell);
  end(first);
  end(second);
  begin("a fork with no work", first);
  count<<<1, 1, 0, first>>>(cell);
  cudaEventRecord(fork, first);
  cudaStreamWaitEvent(second, fork);
  end(first);
  begin("the end in another stream", first);
  cudaEventRecord(fork, first);
  cudaStreamWaitEvent(second, fork);
  end(second);
  end(first);
  begin("a captured event", first);
  cudaEventRecord(fork, first);
  SHOW(cudaEventQuery(fork));
  end(first);
  begin("an event from outside", first);
  SHOW(cudaStreamWaitEvent(first, start));
  end(first);
  begin("two captures", first);
  cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, first);
  SHOW(cudaStreamWaitEvent(second, fork));
  end(first);
  end(second);

  for (auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal}) {
    begin("another thread allocates", first, mode);
    std::thread([&] { SHOW(cudaMalloc(&other, 4)); }).join();
    end(first);
  }
  begin("a thread that is let off", first);
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
  SHOW(cudaMalloc(&other, 4));
  cudaThreadExchangeStreamCaptureMode(&mode);
  end(first);

  begin("a fork that is joined", first);
  cudaMallocAsync(&other, 4, first);
  cudaEventRecord(fork, first);
  cudaStreamWaitEvent(second, fork);
  cudaMemsetAsync(other, 0, 4, first);
  count<<<1, 1, 0, second>>>(cell);
  cudaEventRecord(join, second);
  cudaStreamWaitEvent(first, join);
  cudaFreeAsync(other, first);
  end(first);
  cudaGraphExec_t runnable;
  cudaGraphInstantiate(&runnable, graph, 0);
  for (cudaStream_t stream : {first, second, first}) cudaGraphLaunch(runnable, stream);
  cudaDeviceSynchronize();
  cudaMemcpy(&number, cell, 4, cudaMemcpyDeviceToHost);
  printf("counted to %d\n", number);
  SHOW(cudaEventSynchronize(join));
  SHOW(cudaEventElapsedTime(&time, fork, join));

  printf("\nnot ready\n");
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  cudaGetLastError();
  cudaEventRecord(start, first);
  dawdle<<<1, 1, 0, first>>>(strstr(device.name, "simulated") ? 0 : 400000000);
  cudaEventRecord(join, first);
  SHOW(cudaEventQuery(join));
  SHOW(cudaGetLastError());
  SHOW(cudaStreamQuery(second));
  SHOW(cudaEventElapsedTime(&time, start, join));
  SHOW(cudaGetLastError());
  cudaLaunchHostFunc(first, call_cuda, cell);
  cudaStreamSynchronize(first);
  SHOW(cudaEventElapsedTime(&time, start, join));
}
