// Copies from global to shared memory that a thread starts, and waits for later. Cards before
// compute capability 8.0 have none, so there a thread loads and stores as usual.
#pragma once

#include "vector.cuh"

#define COPY_PTX(cache, prefetch, sizes)                                                        \
  FROM_SM_80 "cp.async." #cache ".shared.global.L2::" #prefetch "B [%0], [%1], " sizes ";\n\t" \
  BEFORE_SM_80 "{ .reg .b32 w<4>; ld.global.L2::128B.v4.u32 {w0, w1, w2, w3}, [%1]; "           \
  "st.shared.v4.u32 [%0], {w0, w1, w2, w3}; }"

// Starts to copy a vector. The data passes through no register, so many can be in flight.
//
// TWO_LINES is for rows that start anywhere. Those also go through L1 (`ca`, not `cg`), which joins
// the two halves of a sector into one request even if they go to different sectors here.
template <Prefetch PREFETCH>
__device__ void start_copy(uint4* to_shared, const void* from) {
  u32 to = __cvta_generic_to_shared(to_shared);
  if constexpr (PREFETCH == ONE_LINE)
    asm volatile(COPY_PTX(cg, 128, "16") : : "r"(to), "l"(from) : "memory");
  else
    asm volatile(COPY_PTX(ca, 256, "16") : : "r"(to), "l"(from) : "memory");
}

// The answer is a constant by the time the driver compiles the PTX, so asking costs nothing.
__device__ inline bool can_copy_part_of_a_vector() {
  u32 answer;
  asm(FROM_SM_80 "mov.u32 %0, 1;\n\t" BEFORE_SM_80 "mov.u32 %0, 0;" : "=r"(answer));
  return answer;
}

// Like `start_copy<TWO_LINES>`, but it reads only the first `bytes`, and writes zeros for the rest.
// Ask `can_copy_part_of_a_vector` first: an older card would read the whole vector.
__device__ inline void start_copy_of_part(uint4* to_shared, const void* from, u32 bytes) {
  u32 to = __cvta_generic_to_shared(to_shared);
  asm volatile(COPY_PTX(ca, 256, "16, %2") : : "r"(to), "l"(from), "r"(bytes) : "memory");
}

// Waits for all the copies that this thread has started. Other threads need a barrier too.
__device__ inline void wait_for_copies() {
  asm volatile(FROM_SM_80 "cp.async.wait_all;" ::: "memory");
}
