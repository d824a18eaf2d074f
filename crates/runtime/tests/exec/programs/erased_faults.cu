// Faults that nvcc's optimiser removes. Each kernel is a template, since a test of `mended` at run
// time could keep the faulty access alive.
#include "cases.h"

template <bool MENDED> __global__ void arrive(int *out) {
  __shared__ int data;
  __shared__ unsigned long long barrier;
  unsigned at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at) : "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    data = 42;
    if (MENDED) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at) : "memory");
    else asm volatile("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(at) : "memory");
  }
  if (threadIdx.x == 32) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;"
                 "@!done bra again; }" ::"r"(at) : "memory");
    *out = data;
  }
}

CASE(relaxed_arrival_of_a_constant) {
  (mended ? arrive<true> : arrive<false>)<<<1, 64>>>(zeros(1));
  return 0;
}

template <bool MENDED> __global__ void pass_on(int *out) {
  __shared__ int common;
  int own;
  int &value = MENDED ? own : common;
  value = threadIdx.x;
  out[threadIdx.x] = value;
}

CASE(all_share_one_scalar) {
  (mended ? pass_on<true> : pass_on<false>)<<<1, 64>>>(zeros(64));
  return 0;
}

template <bool MENDED> __global__ void choose(int *out) {
  int value;
  if (MENDED || threadIdx.x < 8) value = 7;
  out[threadIdx.x] = value;
}

CASE(local_is_unset) {
  (mended ? choose<true> : choose<false>)<<<1, 64>>>(zeros(64));
  return 0;
}

template <bool MENDED> __global__ void broadcast(int *out) {
  __shared__ int value;
  if (threadIdx.x == (MENDED ? 0 : 64)) value = 7;
  __syncthreads();
  out[threadIdx.x] = value;
}

CASE(shared_is_unset) {
  (mended ? broadcast<true> : broadcast<false>)<<<1, 64>>>(zeros(64));
  return 0;
}

namespace {
__constant__ bool waits;

__global__ void wait_if_told(int *out) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 7;
  if (waits) __syncthreads();
  out[threadIdx.x] = value;
}
}  // namespace

CASE(variable_decides) {
  for (bool told : {true, mended}) {
    cudaMemcpyToSymbol(waits, &told, sizeof told);
    wait_if_told<<<1, 64>>>(zeros(64));
  }
  return 0;
}

__global__ void skip_one_barrier(int *out, int careless_block) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 7;
  if (blockIdx.x != careless_block) __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = value;
}

CASE(one_block_of_a_later_launch) {
  for (int careless_block : {-1, -2, mended ? -3 : 5})
    skip_one_barrier<<<40, 64>>>(zeros(40 * 64), careless_block);
  return 0;
}

// The blocks differ in one decision, and only one of them decides wrongly.
template <bool MENDED> __global__ void add_up_pair(int *out) {
  int pair[2];
  for (int i = 0; i < 2; i++)
    if (MENDED || blockIdx.x + i != 5432) pair[i] = 7;
  if (blockIdx.x != 5432) out[blockIdx.x] = pair[0] + pair[1];
}

CASE(one_block_of_many) {
  (mended ? add_up_pair<true> : add_up_pair<false>)<<<8000, 1>>>(zeros(8000));
  return 0;
}

template <bool MENDED> __global__ void choose_by_data(int *cells) {
  int value;
  if (MENDED || cells[blockIdx.x] == 0) value = 7;
  cells[blockIdx.x] = value;
}

CASE(data_decides) {
  int *cells = zeros(8000);
  cudaMemset(cells + 5432, 1, sizeof(int));
  (mended ? choose_by_data<true> : choose_by_data<false>)<<<8000, 1>>>(cells);
  return 0;
}

template <bool MENDED> __global__ void overrun(int *out) {
  int first[4], second[4], third[4];
  for (int i = 0; i < 4; i++) first[i] = third[i] = 0;
  for (int i = 0; i < (MENDED ? 4 : 5); i++) second[i] = i;
  *out = first[0] + second[3] + third[0];
}

CASE(array_runs_into_the_next) {
  (mended ? overrun<true> : overrun<false>)<<<1, 1>>>(zeros(1));
  return 0;
}

__device__ int seven(int) { return 7; }
__device__ int seven_unless_three(int number) {
  int value;
  if (number != 3) value = 7;
  return value;
}
__device__ int (*chosen)(int);

__global__ void choose_function(bool mended) { chosen = mended ? seven : seven_unless_three; }
__global__ void call_chosen(int *out) { out[threadIdx.x] = chosen(0) + chosen(threadIdx.x); }

CASE(function_behind_a_pointer) {
  choose_function<<<1, 1>>>(mended);
  call_chosen<<<1, 32>>>(zeros(32));
  return 0;
}

// ---- This has no fault.

__global__ void take_turns(int *out) {
  __shared__ volatile int is_ready;
  __shared__ int lock, total;
  if (threadIdx.x == 0) is_ready = lock = 0;
  __syncthreads();
  if (threadIdx.x == 32) {
    total = 1;
    __threadfence_block();
    is_ready = 1;
  }
  while (!is_ready) {}
  __threadfence_block();
  while (atomicCAS(&lock, 0, 1) != 0) {}
  __threadfence_block();
  total += 1;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  if (threadIdx.x == 0) *out = total;
}

CASE(flag_and_lock_in_shared_memory) {
  int *out = zeros(1);
  take_turns<<<1, 64>>>(out);
  return fetch(out) != 65;
}
