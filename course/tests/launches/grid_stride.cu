// A fixed grid, in which each thread adds many pairs.
__global__ void add(const float* a, const float* b, float* c, int rows, int cols) {
    int first = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = first; i < rows * cols; i += gridDim.x * blockDim.x) c[i] = a[i] + b[i];
}

void run(const float* a, const float* b, float* c) { add<<<4096, 256>>>(a, b, c, 8192, 8192); }
