// Copies from global to shared memory that a thread starts, and waits for later. Cards before
// compute capability 8.0 have none, so there a thread loads and stores as usual.
#pragma once

#include "vector.cuh"

#define LOAD_AND_STORE_PTX                                                \
  "{ .reg .b32 w<4>; ld.global.L2::128B.v4.u32 {w0, w1, w2, w3}, [%1]; " \
  "st.shared.v4.u32 [%0], {w0, w1, w2, w3}; }"

#define COPY_PTX(cache, bytes)                                                       \
  FROM_SM_80 "cp.async." #cache ".shared.global.L2::" #bytes "B [%0], [%1], 16;\n\t" \
  BEFORE_SM_80 LOAD_AND_STORE_PTX

// Starts to copy a vector. The data passes through no register, so many can be in flight.
//
// It goes through L1 (`ca`, not `cg`), which joins the two halves of a sector into one request even
// if they go to different sectors here.
template <Prefetch PREFETCH>
__device__ void start_copy(uint4* to_shared, const void* from) {
  u32 to = __cvta_generic_to_shared(to_shared);
  if constexpr (PREFETCH == ONE_LINE)
    asm volatile(COPY_PTX(ca, 128) : : "r"(to), "l"(from) : "memory");
  else
    asm volatile(COPY_PTX(ca, 256) : : "r"(to), "l"(from) : "memory");
}

// The same with `cg`. L1 and shared memory are one unit, so this leaves it more time for gathers.
__device__ inline void start_copy_past_l1(uint4* to_shared, const void* from) {
  u32 to = __cvta_generic_to_shared(to_shared);
  asm volatile(COPY_PTX(cg, 128) : : "r"(to), "l"(from) : "memory");
}

// Waits for all the copies that this thread has started. Other threads need a barrier too.
__device__ inline void wait_for_copies() {
  asm volatile(FROM_SM_80 "cp.async.wait_all;" ::: "memory");
}
