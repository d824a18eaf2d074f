// The kernels for boxes that move each element as it is.

#include "packed.cuh"

template <typename T, int MOST_THREADS, int LOADS>
__device__ void packed(T* out, const T* in, const BoxJob& job) {
  move_boxes<T, T, LOADS, LOADS, false>(out, in, job);
}

// name, kernel, job, element, most threads, registers, vectors a thread
ENTRY(packed_1, packed, BoxJob, u8, 512, 104, 4)
ENTRY(packed_2, packed, BoxJob, u16, 512, 80, 4)
ENTRY(packed_4, packed, BoxJob, u32, 512, 64, 4)

ENTRY(packed_fine_1, packed, BoxJob, u8, 512, 72, 2)
ENTRY(packed_fine_2, packed, BoxJob, u16, 512, 48, 2)
ENTRY(packed_fine_4, packed, BoxJob, u32, 512, 48, 2)
ENTRY(packed_fine_8, packed, BoxJob, u64, 512, 40, 2)
ENTRY(packed_fine_16, packed, BoxJob, uint4, 512, 40, 2)
