// Matrix products of n x n matrices, in other styles than those that the model was made with.

// Each thread makes a column of eight results.
__global__ void by_columns(float* c, const float* a, const float* b, int n) {
    __shared__ float left[64][8], right[8][64];
    int t = threadIdx.x, col = t % 64, top = t / 64 * 8;
    float sums[8] = {};
    for (int k = 0; k < n; k += 8) {
        left[t / 8][t % 8] = a[(blockIdx.y * 64 + t / 8) * n + k + t % 8];
        right[t / 64][col] = b[(k + t / 64) * n + blockIdx.x * 64 + col];
        __syncthreads();
        for (int j = 0; j < 8; j++) {
            for (int i = 0; i < 8; i++) sums[i] += left[top + i][j] * right[j][col];
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) {
        c[(blockIdx.y * 64 + top + i) * n + blockIdx.x * 64 + col] = sums[i];
    }
}

// 8 x 4 results a thread. The next tiles are loaded while these are used.
__global__ void __launch_bounds__(256, 2)
    fetching_ahead(float* c, const float* a, const float* b, int n) {
    __shared__ float left[16][128 + 4], right[16][64];
    int t = threadIdx.x, x = t % 16, y = t / 16;
    a += (blockIdx.y * 128 + t / 4) * n + t % 4 * 4;
    b += y * n + blockIdx.x * 64 + x * 4;
    float4 upper = *(float4*)a, lower = *(float4*)(a + 64 * n), across = *(float4*)b;
    float sums[8][4] = {};
    for (int k = 16; k <= n; k += 16) {
        float held[2][4] = {{upper.x, upper.y, upper.z, upper.w},
                            {lower.x, lower.y, lower.z, lower.w}};
        for (int i = 0; i < 8; i++) {
            left[t % 4 * 4 + i % 4][t / 4 + i / 4 * 64] = held[i / 4][i % 4];
        }
        *(float4*)&right[y][x * 4] = across;
        __syncthreads();
        if (k < n) {
            upper = *(float4*)(a + k), lower = *(float4*)(a + 64 * n + k);
            across = *(float4*)(b + k * n);
        }
#pragma unroll
        for (int j = 0; j < 16; j++) {
            for (int i = 0; i < 32; i++) {
                sums[i / 4][i % 4] += left[j][y * 8 + i / 4] * right[j][x * 4 + i % 4];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 32; i++) {
        c[(blockIdx.y * 128 + y * 8 + i / 4) * n + blockIdx.x * 64 + x * 4 + i % 4] =
            sums[i / 4][i % 4];
    }
}

// 2 x 2 results a thread, with no shared memory.
__global__ void in_pairs(double* c, const double* a, const double* b, int n) {
    int col = blockIdx.x * 64 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    double sums[4] = {};
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < 4; i++) {
            sums[i] += a[(row + i / 2 * 8) * n + k] * b[k * n + col + i % 2 * 32];
        }
    }
    for (int i = 0; i < 4; i++) c[(row + i / 2 * 8) * n + col + i % 2 * 32] = sums[i];
}

// A matrix times a vector, with a warp for each row.
__global__ void with_a_vector(float* out, const float* matrix, const float* vector, int n) {
    int row = blockIdx.x * 8 + threadIdx.x / 32;
    float sum = 0;
    for (int col = threadIdx.x % 32; col < n; col += 32) sum += matrix[row * n + col] * vector[col];
    for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0u, sum, apart);
    if (threadIdx.x % 32 == 0) out[row] = sum;
}
