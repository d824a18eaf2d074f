// Ways to add up n values of type T.

__global__ void by_global_atomics(T* sum, const T* in, int n) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < n) atomicAdd(sum, in[at]);
}

// Each thread adds up its share, and then all meet at one word of shared memory.
__global__ void by_shared_atomics(T* sum, const T* in, int n) {
    __shared__ T total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    T own = 0;
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x) {
        own += in[at];
    }
    atomicAdd(&total, own);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sum, total);
}

__global__ void by_an_atomic_a_warp(T* sum, const T* in, int n) {
    T own = 0;
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x) {
        own += in[at];
    }
    for (int apart = 16; apart > 0; apart /= 2) own += __shfl_down_sync(~0u, own, apart);
    if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

__global__ void by_one_thread_a_block(T* sums, const T* in, int n) {
    __shared__ T values[256];
    values[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
    __syncthreads();
    if (threadIdx.x > 0) return;
    T total = 0;
    for (int at = 0; at < 256; at++) total += values[at];
    sums[blockIdx.x] = total;
}
