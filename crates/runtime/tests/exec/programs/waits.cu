// Which calls wait? Each case starts a slow kernel, makes one call, and then looks at the kernel's
// result. It prints "waited" if the result is there. With no argument, every case runs.
#include <cstdio>
#include <cstring>
#include <thread>

// A card needs a slow kernel to show that nobody waited. The simulator does not.
long long slow_cycles;

__global__ void set_late(int *cell, long long cycles) {
  if (cycles > 0)
    for (long long start = clock64(); clock64() - start < cycles;) {}
  *cell = 1;
}
__global__ void copy_cell(int *to, const int *from) { *to = *from; }
__device__ int variable;
void CUDART_CB do_nothing(void *) {}

const char *chosen;
int *result, *pinned, *managed, *a, *b, *spare, *pooled, *spare_pinned, plain[2];
cudaStream_t blocking, other_blocking, lone, other_lone;
cudaEvent_t event;
const cudaStream_t LEGACY = cudaStreamLegacy, PER_THREAD = cudaStreamPerThread;

bool begins(const char *name) {
  if (chosen && strcmp(chosen, name) != 0) return false;
  cudaMalloc(&spare, 4);
  cudaMallocHost(&spare_pinned, 4);
  cudaMallocAsync(&pooled, 4, 0);
  cudaMemset(a, 0, 4);
  cudaDeviceSynchronize();
  *result = 0;
  return true;
}

void ends(const char *name, int seen) {
  cudaError_t error = cudaDeviceSynchronize();
  printf("%s: %s\n", name, error ? cudaGetErrorName(error) : seen ? "waited" : "did not wait");
}

// Does the host wait for a kernel in `stream`?
#define HOST(name, stream, ...)                           \
  if (begins(name)) {                                     \
    set_late<<<1, 1, 0, stream>>>(result, slow_cycles);   \
    __VA_ARGS__;                                          \
    ends(name, *(volatile int *)result);                  \
  }

// Does a kernel in the stream `second` wait for one in `first`?
#define STREAM(name, first, second, ...)                  \
  if (begins(name)) {                                     \
    set_late<<<1, 1, 0, first>>>(a, slow_cycles);         \
    __VA_ARGS__;                                          \
    copy_cell<<<1, 1, 0, second>>>(result, a);            \
    cudaDeviceSynchronize();                              \
    ends(name, *result);                                  \
  }

int main(int count, char **arguments) {
  chosen = count > 1 ? arguments[1] : nullptr;
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  slow_cycles = strstr(device.name, "simulated") ? 0 : 200000000;

  cudaMallocHost(&result, 4);
  cudaMallocHost(&pinned, 4);
  cudaMallocManaged(&managed, 4);
  cudaMalloc(&a, 4);
  cudaMalloc(&b, 4);
  *pinned = *managed = 0;
  cudaStreamCreate(&blocking);
  cudaStreamCreate(&other_blocking);
  cudaStreamCreateWithFlags(&lone, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other_lone, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  // The first use of anything loads it, which may wait.
  set_late<<<1, 1>>>(a, 0);
  copy_cell<<<1, 1>>>(b, a);
  cudaMemcpyToSymbol(variable, plain, 4);
  cudaLaunchHostFunc(blocking, do_nothing, nullptr);
  cudaStreamSynchronize(PER_THREAD);

  HOST("nothing", LEGACY, {})
  HOST("copy_to_plain", LEGACY, cudaMemcpy(plain, a, 4, cudaMemcpyDeviceToHost))
  HOST("copy_from_plain", LEGACY, cudaMemcpy(a, plain, 4, cudaMemcpyHostToDevice))
  HOST("copy_to_pinned", LEGACY, cudaMemcpy(pinned, a, 4, cudaMemcpyDeviceToHost))
  HOST("copy_from_pinned", LEGACY, cudaMemcpy(a, pinned, 4, cudaMemcpyHostToDevice))
  HOST("copy_in_device", LEGACY, cudaMemcpy(b, a, 4, cudaMemcpyDeviceToDevice))
  HOST("copy_in_host", LEGACY, cudaMemcpy(plain, plain + 1, 4, cudaMemcpyHostToHost))
  HOST("copy_to_managed", LEGACY, cudaMemcpy(managed, a, 4, cudaMemcpyDefault))
  HOST("copy_from_managed", LEGACY, cudaMemcpy(a, managed, 4, cudaMemcpyDefault))
  HOST("copy_managed_as_device", LEGACY, cudaMemcpy(managed, a, 4, cudaMemcpyDeviceToDevice))
  HOST("copy_managed_as_host", LEGACY, cudaMemcpy(managed, a, 4, cudaMemcpyDeviceToHost))
  HOST("copy_plain_to_managed", LEGACY, cudaMemcpy(managed, plain, 4, cudaMemcpyDefault))
  HOST("copy_to_symbol", LEGACY, cudaMemcpyToSymbol(variable, plain, 4))
  HOST("copy_of_no_bytes", LEGACY, cudaMemcpy(plain, a, 0, cudaMemcpyDeviceToHost))
  HOST("copy_after_blocking", blocking, cudaMemcpy(plain, a, 4, cudaMemcpyDeviceToHost))
  HOST("copy_after_lone", lone, cudaMemcpy(plain, a, 4, cudaMemcpyDeviceToHost))
  HOST("async_to_plain", lone, cudaMemcpyAsync(plain, a, 4, cudaMemcpyDeviceToHost, lone))
  HOST("async_from_plain", lone, cudaMemcpyAsync(a, plain, 4, cudaMemcpyHostToDevice, lone))
  HOST("async_to_pinned", lone, cudaMemcpyAsync(pinned, a, 4, cudaMemcpyDeviceToHost, lone))
  HOST("async_in_host", lone, cudaMemcpyAsync(plain, plain + 1, 4, cudaMemcpyHostToHost, lone))
  HOST("async_in_pinned", lone, cudaMemcpyAsync(spare_pinned, pinned, 4, cudaMemcpyDefault, lone))
  HOST("fill_device", LEGACY, cudaMemset(a, 0, 4))
  HOST("fill_pinned", LEGACY, cudaMemset(pinned, 0, 4))
  HOST("fill_managed", LEGACY, cudaMemset(managed, 0, 4))
  HOST("async_fill_pinned", lone, cudaMemsetAsync(pinned, 0, 4, lone))
  HOST("allocate", LEGACY, cudaMalloc(&spare, 256))
  HOST("allocate_pinned", LEGACY, cudaMallocHost(&spare_pinned, 256))
  HOST("allocate_managed", LEGACY, cudaMallocManaged(&spare, 256))
  HOST("free", lone, cudaFree(spare))
  HOST("free_null", LEGACY, cudaFree(nullptr))
  HOST("free_pinned", lone, cudaFreeHost(spare_pinned))
  HOST("free_pooled", lone, cudaFree(pooled))
  HOST("free_async", lone, cudaFreeAsync(pooled, lone))
  HOST("host_function", lone, cudaLaunchHostFunc(lone, do_nothing, nullptr))
  HOST("wait_for_stream", lone, cudaStreamSynchronize(lone))
  HOST("wait_for_other_stream", blocking, cudaStreamSynchronize(other_blocking))
  HOST("wait_for_legacy", blocking, cudaStreamSynchronize(LEGACY))
  HOST("wait_for_blocking", LEGACY, cudaStreamSynchronize(blocking))
  HOST("wait_for_event", lone, cudaEventRecord(event, lone), cudaEventSynchronize(event))
  HOST("ask_once", lone, cudaStreamQuery(lone))
  HOST("ask_until_ready", lone, while (cudaStreamQuery(lone) == cudaErrorNotReady) {})

  STREAM("blocking_after_legacy", LEGACY, blocking, {})
  STREAM("legacy_after_blocking", blocking, LEGACY, {})
  STREAM("blocking_after_blocking", blocking, other_blocking, {})
  STREAM("lone_after_legacy", LEGACY, lone, {})
  STREAM("legacy_after_lone", lone, LEGACY, {})
  STREAM("per_thread_after_legacy", LEGACY, PER_THREAD, {})
  STREAM("per_thread_after_blocking", blocking, PER_THREAD, {})
  STREAM("legacy_between", blocking, other_blocking, cudaMemsetAsync(b, 0, 4, LEGACY))
  STREAM("record_between", blocking, other_blocking, cudaEventRecord(event, LEGACY))
  STREAM("allocate_between", lone, other_lone, cudaMalloc(&spare, 256))
  STREAM("event_between", lone, other_lone, cudaEventRecord(event, lone),
         cudaStreamWaitEvent(other_lone, event))
  STREAM("event_recorded_late", lone, other_lone, cudaStreamWaitEvent(other_lone, event),
         cudaEventRecord(event, lone))
  if (begins("two_threads")) {
    set_late<<<1, 1, 0, PER_THREAD>>>(a, slow_cycles);
    std::thread([] { copy_cell<<<1, 1, 0, PER_THREAD>>>(result, a); }).join();
    cudaDeviceSynchronize();
    ends("two_threads", *result);
  }
}
