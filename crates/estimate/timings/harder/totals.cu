// Sums, counts and running sums, with atomics and without.

// The sum of each of 16 classes, where a value's class is its place.
__global__ void by_class(float* sums, const float* in) {
    __shared__ float own[16];
    if (threadIdx.x < 16) own[threadIdx.x] = 0;
    __syncthreads();
    for (int k = 0; k < 8; k++) {
        atomicAdd(&own[threadIdx.x % 16], in[(blockIdx.x * 8 + k) * blockDim.x + threadIdx.x]);
    }
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
}

__global__ void dot_of_doubles(double* sum, const double* a, const double* b) {
    __shared__ double total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&total, a[at] * b[at]);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sum, total);
}

__global__ void largest(int* most, const int* in) {
    __shared__ int own;
    if (threadIdx.x == 0) own = 0;
    __syncthreads();
    int at = blockIdx.x * 4 * blockDim.x + threadIdx.x;
    for (int k = 0; k < 4; k++) atomicMax(&own, in[at + k * blockDim.x]);
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(most, own);
}

// Each thread adds its value to the sum of its column.
__global__ void of_columns(float* sums, const float* in, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    atomicAdd(&sums[col], in[row * n + col]);
}

// Counts the letters of a text in 32 groups.
__global__ void of_letters(unsigned* counts, const unsigned char* text, int n) {
    __shared__ unsigned own[32];
    if (threadIdx.x < 32) own[threadIdx.x] = 0;
    __syncthreads();
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x) {
        atomicAdd(&own[text[at] / 4 % 32], 1);
    }
    __syncthreads();
    if (threadIdx.x < 32) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

// A running sum of 1024 floats that goes up a tree and down again.
__global__ void up_and_down(float* out, const float* in) {
    __shared__ float sums[1024];
    int t = threadIdx.x, at = blockIdx.x * 1024 + t;
    sums[t] = in[at], sums[t + 512] = in[at + 512];
    for (int apart = 1; apart < 1024; apart *= 2) {
        __syncthreads();
        int last = (t + 1) * 2 * apart - 1;
        if (last < 1024) sums[last] += sums[last - apart];
    }
    for (int apart = 256; apart > 0; apart /= 2) {
        __syncthreads();
        int last = (t + 1) * 2 * apart - 1;
        if (last + apart < 1024) sums[last + apart] += sums[last];
    }
    __syncthreads();
    out[at] = sums[t], out[at + 512] = sums[t + 512];
}

// The variance of each block's 2048 floats.
__global__ void variance(float* out, const float4* in) {
    __shared__ float sums[512], squares[512];
    int t = threadIdx.x;
    float4 quad = in[blockIdx.x * 512 + t];
    sums[t] = quad.x + quad.y + quad.z + quad.w;
    squares[t] = quad.x * quad.x + quad.y * quad.y + quad.z * quad.z + quad.w * quad.w;
    for (int apart = 256; apart > 0; apart /= 2) {
        __syncthreads();
        if (t < apart) sums[t] += sums[t + apart], squares[t] += squares[t + apart];
    }
    if (t == 0) out[blockIdx.x] = squares[0] / 2048 - sums[0] * sums[0] / (2048 * 2048);
}
