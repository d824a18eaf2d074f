// The kernels for boxes that cast each element on its way. Shared memory holds the input as it is,
// and the cast comes between the gather and the store.

#include "packed.cuh"

// `ENTRY` gives both buffers one type, and that is the input's.
template <typename In, int MOST_THREADS, int LOADS, typename Out>
__device__ void casting(In* out, const In* in, const BoxJob& job) {
  constexpr int STORES = LOADS * sizeof(Out) / sizeof(In);
  move_boxes<Out, In, LOADS, STORES, true>(reinterpret_cast<Out*>(out), in, job);
}

// name, kernel, job, element, most threads, registers, vectors a thread, element of the output
ENTRY(to_1_from_2, casting, BoxJob, u16, 512, 80, 4, u8)
ENTRY(to_1_from_4, casting, BoxJob, u32, 512, 64, 4, u8)
ENTRY(to_2_from_2, casting, BoxJob, u16, 512, 80, 4, u16)
ENTRY(to_2_from_4, casting, BoxJob, u32, 512, 64, 4, u16)
ENTRY(to_4_from_2, casting, BoxJob, u16, 512, 56, 2, u32)
