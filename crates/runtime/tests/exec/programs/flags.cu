// A kernel and a running host talk through flags in memory that both can use.
#include <unistd.h>

#include <thread>

#include "cases.h"

int *pinned_zeros(int count) {
  int *cells;
  cudaMallocHost(&cells, count * sizeof(int));
  return (int *)memset(cells, 0, count * sizeof(int));
}

// ---- The kernel tells the host.

enum Slip { NONE, NO_FENCE, NO_BARRIER, FLAG_FIRST };

// Each block fills 64 cells, and sets a flag of its own.
template <Slip SLIP> __global__ void produce(int *cells, volatile int *is_done) {
  if (SLIP != FLAG_FIRST) cells[blockIdx.x * 64 + threadIdx.x] = 7;
  if (SLIP != NO_BARRIER) __syncthreads();
  if (threadIdx.x == 0) {
    if (SLIP != NO_FENCE) __threadfence_system();
    is_done[blockIdx.x] = 1;
  }
  if (SLIP == FLAG_FIRST) cells[blockIdx.x * 64 + threadIdx.x] = 7;
}

// Waits for one block's flag, and then looks at the last cell of the second block.
template <Slip SLIP> int consume(int block = 1) {
  int *cells = pinned_zeros(128);
  volatile int *is_done = pinned_zeros(2);
  produce<SLIP><<<2, 64>>>(cells, is_done);
  while (!is_done[block]) {}
  return cells[127] != 7;
}

CASE(flag_has_no_fence) { return mended ? consume<NONE>() : consume<NO_FENCE>(); }
CASE(flag_is_ahead_of_a_warp) { return mended ? consume<NONE>() : consume<NO_BARRIER>(); }
CASE(flag_is_ahead_of_the_data) { return mended ? consume<NONE>() : consume<FLAG_FIRST>(); }
CASE(flag_is_another_blocks) { return consume<NONE>(mended ? 1 : 0); }

CASE(flag_is_not_waited_for) {
  int *cells = pinned_zeros(64);
  produce<NONE><<<1, 64>>>(cells, pinned_zeros(1));
  if (mended) cudaDeviceSynchronize();
  return cells[63] > 7;
}

__global__ void fill(int *cells) { cells[threadIdx.x] = 7; }
__global__ void raise_flag(volatile int *flag) { *flag = 1; }

CASE(flag_is_ahead_of_a_kernel) {
  int *cells = pinned_zeros(32);
  volatile int *is_done = pinned_zeros(1);
  if (mended) fill<<<1, 32>>>(cells);
  raise_flag<<<1, 1>>>(is_done);
  if (!mended) fill<<<1, 32>>>(cells);
  while (!*is_done) {}
  return cells[31] != 7;
}

// No page of the stack can be protected.
CASE(flag_is_on_the_stack) {
  volatile int is_done = 0;
  int *cells = pinned_zeros(64);
  cudaHostRegister((int *)&is_done, sizeof is_done, 0);
  fill<<<1, 64>>>(cells);
  raise_flag<<<1, 1>>>(&is_done);
  while (mended && !is_done) {}
  return cells[63] != 7;
}

// ---- Both count.

__global__ void count(int *total) { atomicAdd_system(total, 1); }

int *managed_zero() {
  int *total;
  cudaMallocManaged(&total, sizeof(int));
  return &(*total = 0);
}

CASE(total_is_read_once) {
  volatile int *total = managed_zero();
  count<<<2, 32>>>((int *)total);
  while (*total != 64 && mended) {}
  return 0;
}

CASE(total_is_stored_to) {
  int *total = managed_zero();
  count<<<2, 32>>>(total);
  if (mended) __sync_fetch_and_add(total, 1);
  else *total = 1;
  cudaDeviceSynchronize();
  return mended && *total != 65;
}

// ---- The host tells the kernel.

__global__ void wait_and_copy(int *out, const int *in, volatile int *may_go) {
  while (!*may_go) {}
  __threadfence_system();
  *out = *in;
  __threadfence_system();
  may_go[1] = 1;
}

CASE(flag_is_never_set) {
  int *cells = pinned_zeros(2), *out = zeros(1);
  volatile int *may_go = pinned_zeros(2);
  wait_and_copy<<<1, 1>>>(out, cells, may_go);
  fill<<<1, 1>>>(cells + 1);
  cells[0] = 5;
  if (mended) *may_go = 1;
  return fetch(out) + cells[1] != 12;
}

CASE(host_sets_the_flag_first) {
  int *cells = pinned_zeros(2);
  volatile int *flags = pinned_zeros(2);
  wait_and_copy<<<1, 1>>>(cells + 1, cells, flags);
  if (mended) cells[0] = 5;
  flags[0] = 1;
  if (!mended) cells[0] = 5;
  while (!flags[1]) {}
  return mended && cells[1] != 5;
}

CASE(another_thread_sets_the_flag) {
  int *cells = pinned_zeros(2);
  volatile int *may_go = pinned_zeros(2);
  wait_and_copy<<<1, 1>>>(cells + 1, cells, may_go);
  std::thread other([=] { usleep(100000), *may_go = mended; });
  cudaDeviceSynchronize();
  other.join();
  return 0;
}

__global__ void greet_and_wait(volatile int *flags, bool greets) {
  if (greets) flags[1] = 1;
  while (!flags[0]) {}
}

// This is correct either way, but the simulator cannot take up a kernel where it left off.
CASE(kernel_answers_and_waits) {
  volatile int *flags = pinned_zeros(2);
  greet_and_wait<<<1, 1>>>(flags, !mended);
  while (!mended && !flags[1]) {}
  flags[0] = 1;
  return cudaDeviceSynchronize();
}

// CUDA does not promise to run two streams at once.
CASE(later_kernel_sets_the_flag) {
  int *flags = zeros(2);
  cudaStream_t first, second;
  cudaStreamCreate(&first), cudaStreamCreate(&second);
  if (mended) raise_flag<<<1, 1, 0, first>>>(flags);
  greet_and_wait<<<1, 1, 0, first>>>(flags, false);
  if (!mended) raise_flag<<<1, 1, 0, second>>>(flags);
  return cudaDeviceSynchronize();
}
