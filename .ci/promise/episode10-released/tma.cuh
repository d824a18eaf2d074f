// The instructions of TMA, which have no plain C++ names. Each function is one line of PTX.
#pragma once

#include <cuda.h>

// An mbarrier: a counter in shared memory that opens when the bytes it expects have arrived.
using Mbarrier = unsigned long long;

// These instructions take a place in shared memory as a 32-bit number.
__device__ inline unsigned in_shared(const void* place) { return __cvta_generic_to_shared(place); }

// Sets up an mbarrier that waits for one thread's `expect_bytes`.
__device__ inline void set_up(Mbarrier& barrier) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(in_shared(&barrier)) : "memory");
}

__device__ inline void expect_bytes(Mbarrier& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
               ::"r"(in_shared(&barrier)), "r"(bytes) : "memory");
}

// Whether it has opened for the first time. The hardware waits a little before it says no.
__device__ inline bool is_open(Mbarrier& barrier) {
  int answer;
  asm volatile("{ .reg .pred open; mbarrier.try_wait.parity.shared.b64 open, [%1], 0;"
               "  selp.b32 %0, 1, 0, open; }" : "=r"(answer) : "r"(in_shared(&barrier)) : "memory");
  return answer;
}

// Lets TMA see what this thread has stored in shared memory.
__device__ inline void proxy_fence() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Starts to copy the box whose corner is at `row` and `col`. Its bytes count towards `barrier`.
__device__ inline void load_box(void* box, const CUtensorMap& matrix, int row, int col,
                                Mbarrier& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%2, %3}], [%4];"
               ::"r"(in_shared(box)), "l"(&matrix), "r"(col), "r"(row), "r"(in_shared(&barrier))
               : "memory");
}

// Copies a box the other way, and waits until TMA has read all of it.
__device__ inline void store_box(const CUtensorMap& matrix, int row, int col, const void* box) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               "cp.async.bulk.commit_group;"
               "cp.async.bulk.wait_group.read 0;"
               ::"l"(&matrix), "r"(col), "r"(row), "r"(in_shared(box)) : "memory");
}
