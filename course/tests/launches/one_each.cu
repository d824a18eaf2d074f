// A thread for each pair, at a size that the file itself gives.
__global__ void add(const float* a, const float* b, float* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

void run(const float* a, const float* b, float* c) {
    const int n = 1 << 26;
    add<<<n / 256, 256>>>(a, b, c, n);
}
