// Atomics on values of type T, and nothing else. `together` neighbouring threads use the same
// place, or with 0 each takes a random one. There are `places`, a power of two, `apart` apart.
#ifndef ATOMIC
#define ATOMIC atomicAdd
#endif
#ifndef AMOUNT
#define AMOUNT (T)(threadIdx.x + 1)
#endif
typedef unsigned long long u64;

__device__ int place_of(int thread, int trip, int together, int places) {
    unsigned mixed = (thread * 64 + trip) * 2654435761u;
    mixed = (mixed ^ mixed >> 15) * 2246822519u;
    return (together == 0 ? mixed >> 8 : thread >> (31 - __clz(together))) & (places - 1);
}

extern "C" __global__ void in_shared(T* out, int trips, int together, int places, int apart) {
    __shared__ T counts[1024];
    for (int at = threadIdx.x; at < 1024; at += blockDim.x) counts[at] = 0;
    __syncthreads();
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (int trip = 0; trip < trips; trip++) {
        ATOMIC(&counts[place_of(thread, trip, together, places) * apart], AMOUNT);
    }
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = counts[0];
}

extern "C" __global__ void in_global(T* out, int trips, int together, int places, int apart) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    for (int trip = 0; trip < trips; trip++) {
        ATOMIC(&out[place_of(thread, trip, together, places) * apart], AMOUNT);
    }
}
