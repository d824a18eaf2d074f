// Three ways to add up n floats.

// A shared atomic from every thread, then one global atomic.
__global__ void by_atomics(float* sum, const float* in, int n) {
    __shared__ float total;
    int at = blockIdx.x * 256 + threadIdx.x;
    if (!threadIdx.x) total = 0;
    __syncthreads();
    atomicAdd(&total, at < n ? in[at] : 0.f);
    __syncthreads();
    if (!threadIdx.x) atomicAdd(sum, total);
}

__global__ void by_shuffles(float* sum, const float* in, int n) {
    __shared__ float totals[8];
    int t = threadIdx.x, at = blockIdx.x * 256 + t;
    float value = at < n ? in[at] : 0;
    for (int apart = 16; apart; apart /= 2) value += __shfl_down_sync(~0u, value, apart);
    if (t % 32 == 0) totals[t / 32] = value;
    __syncthreads();
    if (t == 0) {
        for (int warp = 1; warp < 8; warp++) value += totals[warp];
        atomicAdd(sum, value);
    }
}

// Each thread first adds up eight by itself.
__global__ void by_a_tree(float* sum, const float* in, int n) {
    __shared__ float totals[1024];
    int t = threadIdx.x, at = blockIdx.x * 8192 + t;
    float value = 0;
    for (int k = 0; k < 8; k++) {
        if (at + k * 1024 < n) value += in[at + k * 1024];
    }
    totals[t] = value;
    for (int apart = 512; apart; apart /= 2) {
        __syncthreads();
        if (t < apart) totals[t] += totals[t + apart];
    }
    if (t == 0) atomicAdd(sum, totals[0]);
}
