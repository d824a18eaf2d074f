// Kernels that take their weights from constant memory.
constexpr int WIDTH = 2 * REACH + 1;
__constant__ float weights[1024] = {1, 2, 3};

__global__ void in_a_square(float* out, const float* in, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int down = -REACH; down <= REACH; down++) {
        for (int right = -REACH; right <= REACH; right++) {
            int y = row + down, x = col + right;
            if (y >= 0 && y < n && x >= 0 && x < n) {
                sum += weights[(down + REACH) * WIDTH + right + REACH] * in[y * n + x];
            }
        }
    }
    out[row * n + col] = sum;
}

// The length of the filter is known only when it runs.
__global__ void in_a_line(float* out, const float* in, int length) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < length; k++) sum += weights[k] * in[at + k];
    out[at] = sum;
}

// Each lane looks up another entry.
__global__ void by_lane(float* out, const float* in) {
    int at = blockIdx.x * 256 + threadIdx.x;
    float x = in[at];
    for (int k = 0; k < 16; k++) x += weights[(threadIdx.x + 32 * k) % 1024];
    out[at] = x;
}
