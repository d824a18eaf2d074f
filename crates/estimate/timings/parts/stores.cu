// Each thread stores RUN neighbouring elements, one at a time, in each of ARRAYS arrays.
extern "C" __global__ void kernel(T* out, const float* in) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    float value = in[thread];
    for (int i = 0; i < RUN; i++) {
        for (int array = 0; array < ARRAYS; array++) {
            out[(array * threads + thread) * RUN + i] = value + i;
        }
    }
}
