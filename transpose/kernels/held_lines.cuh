// Keeps a tile's lines in L2 from the time that they are read until they are written.
//
// To write part of a sector, L2 needs the rest of it. In place, the block has just read that rest.
// But all the SMs' large tiles together take much of L2, which may drop a line before it is
// written. So the copy HOLDS its line: it asks L2 to drop that line last.
// The store RELEASES the line, or it would take room from the kernels that run after this one.
//
// Cards before compute capability 8.0 have no such hints. There these are a usual copy and store.
#pragma once

#include "async_copy.cuh"

#define POLICY_PTX(priority)                                              \
  FROM_SM_80 "createpolicy.fractional.L2::" #priority ".b64 %0, 1.0;\n\t" \
  BEFORE_SM_80 "mov.b64 %0, 0;"

// Some of NVIDIA's assemblers can make an illegal instruction of a `cp.async` with a hint. After a
// change to a kernel that calls this, run `transpose/check-assemblers.sh`.
__device__ inline void start_copy_and_hold(uint4* to_shared, const void* from) {
  u32 to = __cvta_generic_to_shared(to_shared);
  u64 policy;
  asm(POLICY_PTX(evict_last) : "=l"(policy));
  asm volatile(
      FROM_SM_80 "cp.async.ca.shared.global.L2::cache_hint.L2::256B [%0], [%1], 16, %2;\n\t"
      BEFORE_SM_80 LOAD_AND_STORE_PTX
      :
      : "r"(to), "l"(from), "l"(policy)
      : "memory");
}

template <typename T>
__device__ void store_and_release(T* to, Vector<T> vector) {
  uint4 bits = vector.bits;
  u64 policy;
  asm(POLICY_PTX(evict_normal) : "=l"(policy));
  asm volatile(FROM_SM_80 "st.global.L2::cache_hint.v4.u32 [%0], {%1, %2, %3, %4}, %5;\n\t"
               BEFORE_SM_80 STORE_PTX("")
               :
               : "l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w), "l"(policy));
}
