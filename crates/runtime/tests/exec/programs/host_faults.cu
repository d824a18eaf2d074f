// Faults of the host in the order of its work, and in what it leaves unwritten.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

#include "cases.h"

__global__ void fill(int *cells) { cells[threadIdx.x] = 7; }
__global__ void fill_some(float *cells, int step) { cells[step * threadIdx.x] = 1; }
__global__ void twice(int *out, const int *in) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void copy_from(int *out, const int *in, size_t skipped) { *out = in[skipped]; }
__global__ void never_launched(int *cell) { *cell = 1, __threadfence_system(); }

cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

int upload(const float *cells, int count) {
  return cudaMemcpy(zeros<float>(count), cells, count * sizeof(float), cudaMemcpyHostToDevice);
}

CASE(copy_past_stack_array) {
  float on_stack[100] = {};
  return upload(on_stack, mended ? 100 : 128);
}

int table[10][10];

CASE(copy_past_global_array) {
  return cudaMemcpy(table[9], zeros(11), mended ? 40 : 44, cudaMemcpyDeviceToHost);
}

CASE(every_other_unwritten) {
  float result[64], *cells;
  cudaMalloc(&cells, sizeof result);
  fill_some<<<1, mended ? 64 : 32>>>(cells, mended ? 1 : 2);
  return cudaMemcpy(result, cells, sizeof result, cudaMemcpyDeviceToHost);
}

CASE(kernel_reads_unwritten_managed) {
  int *total;
  cudaMallocManaged(&total, sizeof(int));
  if (mended) *total = 0;
  count<<<1, 32>>>(total);
  cudaDeviceSynchronize();
  return *total != 32;
}

CASE(host_reads_unwritten_managed) {
  int *cells, sum = 0;
  cudaMallocManaged(&cells, 64 * sizeof(int));
  fill<<<1, mended ? 64 : 60>>>(cells);
  cudaDeviceSynchronize();
  for (int i = 0; i < 64; i++) sum += cells[i];
  return sum == 0;
}

CASE(unwritten_pinned_is_uploaded) {
  int *staged, *cells = zeros(32);
  cudaMallocHost(&staged, 32 * sizeof(int));
  memset(staged, 0, mended ? 32 * sizeof(int) : 32);
  cudaMemcpy(cells, staged, 32 * sizeof(int), cudaMemcpyHostToDevice);
  twice<<<1, 32>>>(cells, cells);
  return 0;
}

CASE(host_refills_pinned) {
  int *staged, *cells = zeros(4);
  cudaMallocHost(&staged, 4 * sizeof(int));
  for (int i = 0; i < 4; i++) {
    int *slot = mended ? staged + i : staged;
    *slot = i;
    cudaMemcpyAsync(cells + i, slot, sizeof(int), cudaMemcpyHostToDevice);
  }
  return fetch(cells + 3) != 3;
}

CASE(host_refills_registered) {
  static int staged[4];
  cudaHostRegister(staged, sizeof staged, 0);
  cudaMemcpyAsync(zeros(4), staged, sizeof staged, cudaMemcpyHostToDevice);
  if (mended) cudaDeviceSynchronize();
  staged[2] = 1;
  return cudaDeviceSynchronize();
}

CASE(host_reads_into_pinned) {
  int *staged, *cells = zeros(8), ends[2];
  cudaMallocHost(&staged, 16 * sizeof(int));
  memset(staged, 0, 16 * sizeof(int));
  if (pipe(ends) || write(ends[1], "four", 4) != 4) return 1;
  cudaMemcpyAsync(cells, staged, 8 * sizeof(int), cudaMemcpyHostToDevice);
  return read(ends[0], staged + (mended ? 8 : 7), 4) != 4;
}

CASE(host_reads_beside_then_inside) {
  int *cells;
  cudaMallocManaged(&cells, 64 * sizeof(int));
  memset(cells, 0, 64 * sizeof(int));
  // The program's own handler must see no fault that is only ours.
  signal(SIGSEGV, [](int) { _exit(9); });
  fill<<<1, 32>>>(cells + 32);
  int sum = 0;
  for (int i = 0; i < (mended ? 32 : 33); i++) sum += cells[i];
  return sum > 7;
}

CASE(graph_lacks_an_edge) {
  int *cells = zeros(32);
  void *arguments[] = {&cells, &cells};
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaGraphNode_t first, second;
  cudaGraphCreate(&graph, 0);
  cudaKernelNodeParams node = {(void *)fill, 1, 32, 0, arguments};
  cudaGraphAddKernelNode(&first, graph, nullptr, 0, &node);
  node.func = (void *)twice;
  cudaGraphAddKernelNode(&second, graph, &first, mended ? 1 : 0, &node);
  cudaGraphInstantiate(&runnable, graph, 0);
  cudaGraphLaunch(runnable, 0);
  return fetch(cells) != 14;
}

CASE(race_after_a_warm_up) {
  int *in = zeros(32), *out = zeros(32);
  fill<<<1, 32>>>(in);
  twice<<<1, 32>>>(out, in);
  cudaDeviceSynchronize();
  cudaStream_t first = new_stream(), second = mended ? first : new_stream();
  for (int round = 0; round < 10; round++) {
    fill<<<1, 32, 0, first>>>(in);
    twice<<<1, 32, 0, second>>>(out, in);
  }
  return 0;
}

CASE(streams_interleave_cells) {
  float *cells = zeros<float>(66);
  cudaStream_t first = new_stream(), second = new_stream();
  fill_some<<<1, 32, 0, first>>>(cells, 2);
  fill_some<<<1, 11, 0, second>>>(cells + 1, mended ? 6 : 5);
  return 0;
}

CASE(freed_in_another_stream) {
  int *cells;
  cudaStream_t first = new_stream(), second = new_stream();
  cudaMallocAsync(&cells, 32 * sizeof(int), first);
  cudaStreamSynchronize(first);
  fill<<<1, 32, 0, second>>>(cells);
  return cudaFreeAsync(cells, mended ? second : first);
}

CASE(used_before_it_is_allocated) {
  int *cells;
  cudaStream_t first = new_stream(), second = mended ? first : new_stream();
  cudaMallocAsync(&cells, 32 * sizeof(int), first);
  fill<<<1, 32, 0, second>>>(cells);
  return 0;
}

CASE(fill_before_a_lone_stream) {
  int *cells = zeros(32);
  cudaStream_t stream = new_stream(mended ? cudaStreamDefault : cudaStreamNonBlocking);
  cudaMemset(cells, 1, 32 * sizeof(int));
  twice<<<1, 32, 0, stream>>>(cells, cells);
  return 0;
}

CASE(event_is_not_waited_for) {
  cudaEvent_t start, stop;
  float time;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  cudaEventRecord(stop);
  if (mended) cudaEventSynchronize(stop);
  return cudaEventElapsedTime(&time, start, stop) != (mended ? cudaSuccess : cudaErrorNotReady);
}

CASE(launch_error_is_only_printed) {
  int *cells = zeros(2048);
  fill<<<1, 2048>>>(cells);
  if (cudaGetLastError() != cudaSuccess && mended) fill<<<1, 1024>>>(cells);
  return 0;
}

CASE(second_allocation_of_a_line) {
  int *a, *b;
  cudaMalloc(&a, 400), cudaMalloc(&b, 4);
  fill<<<1, mended ? 1 : 2>>>(b);
  return 0;
}

CASE(null_pointer_before_a_zero) {
  copy_from<<<1, 1>>>(zeros(1), mended ? zeros(1) : nullptr, 0);
  return 0;
}

// The callback needs a lock that the host holds while it queues the callback and more work.
CASE(callback_is_not_waited_for) {
  static std::mutex lock;
  int *cells;
  cudaMallocManaged(&cells, sizeof(int));
  {
    std::lock_guard<std::mutex> held(lock);
    fill<<<1, 1>>>(cells);
    auto add_one = [](void *cell) { std::lock_guard<std::mutex>{lock}, ++*(int *)cell; };
    cudaLaunchHostFunc(0, add_one, cells);
    twice<<<1, 1>>>(cells, cells);
  }
  if (mended) cudaDeviceSynchronize();
  int seen = *cells;
  cudaDeviceSynchronize();
  return mended && seen != 16;
}

// The host waits for the callback in a way that CUDA cannot see.
CASE(callback_comes_too_early) {
  static std::atomic<bool> is_done;
  int *cells;
  cudaMallocManaged(&cells, sizeof(int));
  if (mended) fill<<<1, 1>>>(cells);
  cudaLaunchHostFunc(0, [](void *) { is_done = true; }, nullptr);
  if (!mended) fill<<<1, 1>>>(cells);
  while (!is_done) usleep(1000);
  usleep(100000);
  return *cells != 7;
}

CASE(kernel_is_called_as_a_function) {
  void (*volatile kernel)(int *) = fill;
  if (mended) kernel<<<1, 32>>>(zeros(32));
  else kernel(zeros(32));
  return 0;
}

CASE(copy_past_array_of_any_length) {
  volatile int count = 100;
  float on_stack[count];
  memset(on_stack, 0, sizeof on_stack);
  return upload(on_stack, mended ? 100 : 101);
}

CASE(copy_past_nameless_stack_array) {
  return upload((float *)memset(alloca(400), 0, 400), mended ? 100 : 200);
}

CASE(copy_past_aligned_block) {
  return upload((float *)memset(aligned_alloc(64, 256), 0, 256), mended ? 64 : 65);
}

// It has no test of its own, and no page of the stack can be protected.
CASE(host_reads_registered_stack) {
  int result[32] = {}, *cells = zeros(32);
  cudaHostRegister(result, sizeof result, 0);
  fill<<<1, 32>>>(cells);
  cudaMemcpyAsync(result, cells, sizeof result, cudaMemcpyDeviceToHost);
  if (mended) cudaDeviceSynchronize();
  printf("%d\n", result[3]);
  cudaHostUnregister(result);
  return result[31] != 7;
}

// Fills the cells from `first` up to `end`, and adds up all `count`.
int fill_and_add_up(int count, int first, int end) {
  int *cells, sum = 0;
  cudaMallocManaged(&cells, count * sizeof(int));
  for (int i = first; i < end; i++) cells[i] = 1;
  for (int i = 0; i < count; i++) sum += cells[i];
  return sum == 0;
}

CASE(host_leaves_out_the_first) { return fill_and_add_up(64, mended ? 0 : 1, 64); }
CASE(host_leaves_out_the_last) { return fill_and_add_up(100000, 0, mended ? 100000 : 99999); }

CASE(host_counts_from_nothing) {
  int *totals;
  cudaMallocManaged(&totals, 2 * sizeof(int));
  __atomic_store_n(totals + mended, 0, __ATOMIC_SEQ_CST);
  __sync_fetch_and_add(totals + 1, 1);
  return 0;
}

CASE(host_reads_a_hole_as_it_fills) {
  int *cells, count = 100000, sum = 0;
  cudaMallocManaged(&cells, count * sizeof(int));
  for (int i = 0; i < count; i++) {
    if (mended || i != 50001) cells[i] = 1;
    sum += cells[i];
    cells[i] = 2;
  }
  return sum == 0;
}

CASE(callback_is_ahead_of_a_copy) {
  int *staged, *cells = zeros(2);
  cudaMallocHost(&staged, 2 * sizeof(int));
  for (int i = 0; i < 2; i++) {
    int *slot = mended ? staged + i : staged;
    *slot = i;
    cudaLaunchHostFunc(0, [](void *) {}, nullptr);
    cudaMemcpyAsync(cells + i, slot, sizeof(int), cudaMemcpyHostToDevice);
  }
  return cudaDeviceSynchronize();
}

// A process with several threads cannot be copied, so this needs a copy from before.
CASE(callback_has_its_data_changed) {
  std::thread([=] {
    static int chunk;
    for (chunk = 0; chunk < 3; chunk++) {
      cudaLaunchHostFunc(0, [](void *) { printf("chunk %d\n", chunk); }, nullptr);
      if (mended) cudaStreamSynchronize(0);
    }
    cudaStreamSynchronize(0);
  }).join();
  return 0;
}

CASE(answer_is_ignored_twice) {
  int *cells;
  cudaMallocManaged(&cells, sizeof(int));
  fill<<<1, 1>>>(cells);
  cudaStreamQuery(0);
  while (cudaStreamQuery(0) == cudaErrorNotReady && mended) {}
  return *cells != 7;
}

CASE(vector_has_moved) {
  std::vector<float> cells(100);
  float *start = cells.data();
  cells.push_back(1);
  return upload(mended ? cells.data() : start, 100);
}

CASE(capture_is_never_joined) {
  int *cells = zeros(32);
  cudaStream_t first = new_stream(), second = new_stream();
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphExec_t runnable = nullptr;
  cudaEventCreate(&event);
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaEventRecord(event, first), cudaStreamWaitEvent(second, event);
  fill<<<1, 32, 0, second>>>(cells);
  if (mended) cudaEventRecord(event, second), cudaStreamWaitEvent(first, event);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&runnable, graph, 0);
  cudaGraphLaunch(runnable, first);
  return 0;
}

CASE(threads_share_a_buffer) {
  auto work = [](int *cells) {
    fill<<<1, 32, 0, cudaStreamPerThread>>>(cells);
    cudaStreamSynchronize(cudaStreamPerThread);
  };
  int *cells = zeros(64);
  std::thread first(work, cells), second(work, mended ? cells + 32 : cells);
  first.join(), second.join();
  return 0;
}

// To copy the field is harmless, and to print it is not.
CASE(structure_has_an_unset_field) {
  struct Record { long id, score; char name[24]; } *shared;
  cudaMallocManaged(&shared, sizeof *shared);
  shared->id = 1;
  Record copy = *shared;
  printf("%ld\n", mended ? copy.id : copy.score);
  return 0;
}

CASE(loop_gives_up_asking) {
  int *cells;
  cudaMallocManaged(&cells, sizeof(int));
  fill<<<1, 1>>>(cells);
  for (int tries = 0; cudaStreamQuery(0) == cudaErrorNotReady && tries < 10; tries++) {}
  if (mended) cudaStreamSynchronize(0);
  return *cells != 7;
}

__global__ void fill_bytes(char *bytes) { bytes[threadIdx.x] = 1; }

CASE(last_byte_is_unwritten) {
  char *bytes;
  cudaMallocManaged(&bytes, 100);
  fill_bytes<<<1, mended ? 100 : 99>>>(bytes);
  cudaDeviceSynchronize();
  int sum = 0;
  for (int at = 0; at < 100; at++) sum += bytes[at];
  return 0;
}

struct Entry { char tag; long value; };
__global__ void fill_entries(Entry *entries, int count) {
  entries[threadIdx.x].tag = 1;
  if (threadIdx.x < count) entries[threadIdx.x].value = 2;
}
long value_of(Entry entry) { return entry.value; }

// Every entry has padding, which is harmless.
CASE(unset_field_is_passed_by_value) {
  Entry *entries, kept[40];
  cudaMallocManaged(&entries, sizeof kept);
  fill_entries<<<1, 40>>>(entries, mended ? 40 : 39);
  cudaDeviceSynchronize();
  printf("%ld\n", value_of(entries[39]));
  if (mended) memcpy(kept, entries, sizeof kept);
  return 0;
}
