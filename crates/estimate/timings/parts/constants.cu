// Looks up the first `entries` of a table. A warp uses `different` ones at once, `apart` apart.
__constant__ float table[16384] = {1, 2, 3};

extern "C" __global__ void kernel(float* out, int entries, int different, int apart) {
    int first = threadIdx.x % different * apart + threadIdx.x / 32 * 1031 + blockIdx.x * 67;
    float sum = 0;
#pragma unroll 8
    for (int trip = 0; trip < 256; trip++) sum += table[(first + 37 * trip) & (entries - 1)];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
