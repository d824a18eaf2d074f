// Faults in kernels that talk to each other, or that a friendly order or input hides.
#include <cuda/atomic>
#include <vector>

#include "cases.h"

using cuda::memory_order_acquire, cuda::memory_order_relaxed, cuda::memory_order_release;
using DeviceFlag = cuda::atomic_ref<int, cuda::thread_scope_device>;
using BlockFlag = cuda::atomic_ref<int, cuda::thread_scope_block>;

__global__ void count(int *total, bool mended) {
  if (mended) atomicAdd(total, 1);
  else atomicAdd_block(total, 1);
}

CASE(atomic_of_block_scope) {
  int *total = zeros(1);
  count<<<8, 64>>>(total, mended);
  return fetch(total) != 512;
}

__global__ void hand_over(int *data, int *flag, int *out, bool mended) {
  if (blockIdx.x == 0) {
    *data = 42;
    __threadfence();
    atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) {}
    if (mended) __threadfence();
    *out = *data;
  }
}

CASE(reader_has_no_fence) {
  int *out = zeros(1);
  hand_over<<<2, 1>>>(zeros(1), zeros(1), out, mended);
  return fetch(out) != 42;
}

__global__ void clear_and_count(int *total, bool mended) {
  if (!mended && blockIdx.x == 0 && threadIdx.x == 0) atomicExch(total, 0);
  __syncthreads();
  atomicAdd(total, 1);
}

CASE(first_block_clears_the_counter) {
  int *total = zeros(1);
  clear_and_count<<<8, 64>>>(total, mended);
  return fetch(total) != 512;
}

__global__ void keep_evens(int *out, int *kept) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i % 2 == 0) out[atomicAdd(kept, 1)] = i;
}

// The mended test takes the numbers in any order.
CASE(test_expects_an_order) {
  int *out = zeros(256), sum = 0;
  keep_evens<<<8, 64>>>(out, zeros(1));
  for (int i = 0; i < 256; i++) {
    if (!mended && fetch(out + i) != 2 * i) return 1;
    sum += fetch(out + i);
  }
  return sum != 255 * 256;
}

enum { NOTHING, OWN_SUM, PREFIX };

// Each block adds up the blocks before it, until it meets one that has done so already.
__global__ void look_back(int *next, volatile int *state, volatile int *prefix, bool mended) {
  int block = atomicAdd(next, 1), before = 0;
  state[block] = OWN_SUM;
  for (int other = block - 1; other >= 0; other--) {
    int seen;
    while ((seen = state[other]) == NOTHING) {}
    __threadfence();
    if (seen == PREFIX) {
      before += prefix[other];
      break;
    }
    before = mended ? before + 1 : 1;
  }
  prefix[block] = before + 1;
  __threadfence();
  state[block] = PREFIX;
}

// Only the output shows the fault.
CASE(look_back_forgets_a_sum) {
  int *prefix = zeros(80), bad = 0;
  look_back<<<80, 1>>>(zeros(1), zeros(80), prefix, mended);
  for (int block = 0; block < 80; block++) bad += fetch(prefix + block) != block + 1;
  printf("bad %d\n", bad > 0);
  return 0;
}

__global__ void store_sum(float *out, const float *in, bool mended) {
  out[mended ? blockIdx.x : 0] = in[2 * blockIdx.x] + in[2 * blockIdx.x + 1];
}

CASE(blocks_store_equal_sums) {
  store_sum<<<4, 1>>>(zeros<float>(4), zeros<float>(8), mended);
  return 0;
}

template <bool MENDED> __global__ void sum(float *out) {
  __shared__ float cells[64];
  int own = threadIdx.x;
  cells[own] = own;
  __syncthreads();
  for (int step = 32; step > 0; step /= 2) {
    if (own < step) {
      cells[own] += cells[own + step];
      if (!MENDED) __syncthreads();
    }
    if (MENDED) __syncthreads();
  }
  if (own == 0) *out = cells[0];
}

CASE(barrier_inside_a_branch) {
  (mended ? sum<true> : sum<false>)<<<1, 64>>>(zeros<float>(1));
  return 0;
}

template <int ALIGNMENT> __global__ void stage(float4 *cells) {
  __shared__ alignas(ALIGNMENT) float first[130];
  __shared__ alignas(ALIGNMENT) float second[130];
  ((float4 *)first)[threadIdx.x] = cells[threadIdx.x];
  ((float4 *)second)[threadIdx.x] = cells[32 + threadIdx.x];
  __syncthreads();
  cells[threadIdx.x] = make_float4(first[127 - threadIdx.x], second[127 - threadIdx.x], 0, 0);
}

CASE(shared_arrays_are_packed) {
  (mended ? stage<16> : stage<4>)<<<1, 32>>>(zeros<float4>(64));
  return 0;
}

template <class Index>
__global__ void pick(char *out, const char *table, const int *row, int width) {
  Index at = Index(*row) * width + threadIdx.x;
  out[threadIdx.x] = table[at];
}

CASE(index_overflows) {
  const int ROWS = 270000, WIDTH = 8192, WANTED = 265000;
  int *row = zeros(1);
  char *table;
  cudaMalloc(&table, size_t(ROWS) * WIDTH);
  cudaMemset(table + size_t(WANTED) * WIDTH, 9, WIDTH);
  cudaMemcpy(row, &WANTED, sizeof WANTED, cudaMemcpyHostToDevice);
  (mended ? pick<long long> : pick<int>)<<<1, 64>>>(zeros<char>(64), table, row, WIDTH);
  return 0;
}

// The first flag is released inside a block. Order passes on from there to the second.
__global__ void relay(int *data, int *first, int *second, int *out, bool mended) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    *data = 42;
    BlockFlag(*first).store(1, memory_order_release);
    if (!mended) DeviceFlag(*second).store(1, memory_order_relaxed);
  }
  if (mended && blockIdx.x == 0 && threadIdx.x == 32) {
    while (!BlockFlag(*first).load(memory_order_acquire)) {}
    DeviceFlag(*second).store(1, memory_order_release);
  }
  if (blockIdx.x == 1 && threadIdx.x == 0) {
    while (!DeviceFlag(*second).load(memory_order_acquire)) {}
    *out = *data;
  }
}

CASE(release_belongs_to_one_flag) {
  int *out = zeros(1);
  relay<<<2, 64>>>(zeros(1), zeros(1), zeros(1), out, mended);
  return fetch(out) != 42;
}

__global__ void arrive(int *out, bool mended) {
  __shared__ int data;
  __shared__ unsigned long long barrier;
  unsigned at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at) : "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    data = at;
    if (mended) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(at) : "memory");
    else asm volatile("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(at) : "memory");
  }
  if (threadIdx.x == 32) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;"
                 "@!done bra again; }" ::"r"(at) : "memory");
    *out = data;
  }
}

CASE(relaxed_arrival) {
  arrive<<<1, 64>>>(zeros(1), mended);
  return 0;
}

// ---- These have no fault.

__global__ void meet(int *arrived) {
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < gridDim.x) {}
}

CASE(resident_blocks_meet) {
  meet<<<4, 1>>>(zeros(1));
  return cudaDeviceSynchronize();
}

__global__ void store_in_bulk(float *out) {
  __shared__ alignas(128) float tile[32];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned from = __cvta_generic_to_shared(tile);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;" ::"l"(out),
                 "r"(from) : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
}

CASE(bulk_store_into_written_memory) {
  float *out = zeros<float>(32);
  store_in_bulk<<<1, 32>>>(out);
  return fetch(out + 31) != 31;
}

__global__ void count_one_warp(int *out) {
  if (threadIdx.x >= 32) return;
  int votes;
  asm volatile("{ .reg .pred yes; setp.eq.u32 yes, 0, 0; bar.red.popc.u32 %0, 1, 32, yes; }"
               : "=r"(votes)::"memory");
  if (threadIdx.x == 0) *out = votes;
}

CASE(barrier_of_one_warp_counts) {
  int *out = zeros(1);
  count_one_warp<<<1, 64>>>(out);
  return fetch(out) != 32;
}

__global__ void add_up(float *total) { atomicAdd(total, 1.0f / (1 + blockIdx.x)); }

// The sum's last digits depend on the order. It adds what it reads to a file, and prints that too.
CASE(has_side_effects) {
  float *total = zeros<float>(1);
  add_up<<<500, 1>>>(total);
  char line[80] = "";
  if (!fgets(line, sizeof line, stdin)) strcpy(line, "no input\n");
  FILE *log = fopen("log.txt", "a");
  fputs(line, log);
  fclose(log);
  printf("%.2f %s", fetch(total), line);
  fprintf(stderr, "exactly %.9f\n", fetch(total));
  remove("spent.txt");
  return 0;
}
