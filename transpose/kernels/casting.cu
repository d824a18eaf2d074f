// The kernels for boxes that cast each element on its way. Shared memory holds the input as it is,
// and the cast comes between the gather and the store.

#include "packed.cuh"

// `ENTRY` gives both buffers one type, and that is the input's.
template <typename In, int MOST_THREADS, typename Out>
__device__ void casting(In* out, const In* in, const BoxJob& job) {
  move_box<Out, In, true>(reinterpret_cast<Out*>(out), in, job);
}

// name, kernel, job, element, most threads, registers, element of the output
ENTRY(to_1_from_2, casting, BoxJob, u16, 512, 64, u8)
ENTRY(to_1_from_4, casting, BoxJob, u32, 512, 64, u8)
ENTRY(to_2_from_2, casting, BoxJob, u16, 512, 40, u16)
ENTRY(to_2_from_4, casting, BoxJob, u32, 512, 40, u16)
ENTRY(to_4_from_2, casting, BoxJob, u16, 512, 32, u32)
