// The kernels for boxes that move each element as it is.

#include "packed.cuh"

template <typename T, int MOST_THREADS, typename Out>
__device__ void packed(T* out, const T* in, const BoxJob& job) {
  move_box<Out, T, false>(out, in, job);
}

// name, kernel, job, element, most threads, registers, element of the output
ENTRY(packed_1, packed, BoxJob, u8, 512, 48, u8)
ENTRY(packed_2, packed, BoxJob, u16, 512, 40, u16)
ENTRY(packed_4, packed, BoxJob, u32, 512, 32, u32)
ENTRY(packed_8, packed, BoxJob, u64, 512, 32, u64)
ENTRY(packed_16, packed, BoxJob, uint4, 512, 32, uint4)
