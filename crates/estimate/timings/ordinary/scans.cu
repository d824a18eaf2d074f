// The running sum of each block's 256 floats.
constexpr int THREADS = 256;

__global__ void by_one_thread(float* out, const float* in) {
    __shared__ float sums[THREADS];
    int t = threadIdx.x, at = blockIdx.x * THREADS + t;
    sums[t] = in[at];
    __syncthreads();
    if (t == 0) {
        for (int next = 1; next < THREADS; next++) sums[next] += sums[next - 1];
    }
    __syncthreads();
    out[at] = sums[t];
}

__global__ void each_for_itself(float* out, const float* in) {
    __shared__ float values[THREADS];
    int t = threadIdx.x, at = blockIdx.x * THREADS + t;
    values[t] = in[at];
    __syncthreads();
    float sum = 0;
    for (int before = 0; before <= t; before++) sum += values[before];
    out[at] = sum;
}

__global__ void by_doubling(float* out, const float* in) {
    __shared__ float sums[THREADS];
    int t = threadIdx.x, at = blockIdx.x * THREADS + t;
    sums[t] = in[at];
    for (int apart = 1; apart < THREADS; apart *= 2) {
        __syncthreads();
        float before = t >= apart ? sums[t - apart] : 0;
        __syncthreads();
        sums[t] += before;
    }
    out[at] = sums[t];
}
