// Counts values from 0 to 1 in BINS bins. Each counter is a T.
__device__ int bin_of(float value) { return min(BINS - 1, (int)(value * BINS)); }

__global__ void in_global(T* counts, const float* in, int n) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < n) atomicAdd(&counts[bin_of(in[at])], 1);
}

__global__ void in_shared(T* counts, const float* in, int n) {
    __shared__ T own[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) own[bin] = 0;
    __syncthreads();
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x) {
        atomicAdd(&own[bin_of(in[at])], 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) atomicAdd(&counts[bin], own[bin]);
}
