// Four ways to multiply two n x n matrices.

__global__ void naive(float* c, const float* a, const float* b, int n) {
    int row = blockIdx.x * 32 + threadIdx.x, col = blockIdx.y * 32 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}

__global__ void coalesced(float* c, const float* a, const float* b, int n) {
    int row = blockIdx.y * 32 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}

__global__ void tiled(float* c, const float* a, const float* b, int n) {
    __shared__ float left[32][32], right[32][32];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, col = blockIdx.x * 32 + x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        left[y][x] = a[row * n + k + x];
        right[y][x] = b[(k + y) * n + col];
        __syncthreads();
        for (int j = 0; j < 32; j++) sum += left[y][j] * right[j][x];
        __syncthreads();
    }
    c[row * n + col] = sum;
}

// Each thread keeps 8 x 8 results.
__global__ void __launch_bounds__(256)
    in_registers(float* c, const float* a, const float* b, int n) {
    __shared__ float left[8][128], right[8][128];
    int t = threadIdx.x, x = t % 16, y = t / 16;
    float sums[8][8] = {}, column[8], row[8];
    a += blockIdx.y * 128 * n;
    b += blockIdx.x * 128;
    c += blockIdx.y * 128 * n + blockIdx.x * 128;
    for (int k = 0; k < n; k += 8) {
        float4 quad = *(const float4*)&a[(t / 2) * n + k + (t % 2) * 4];
        left[(t % 2) * 4 + 0][t / 2] = quad.x;
        left[(t % 2) * 4 + 1][t / 2] = quad.y;
        left[(t % 2) * 4 + 2][t / 2] = quad.z;
        left[(t % 2) * 4 + 3][t / 2] = quad.w;
        *(float4*)&right[t / 32][(t % 32) * 4] =
            *(const float4*)&b[(k + t / 32) * n + (t % 32) * 4];
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 8; j++) {
            for (int i = 0; i < 8; i++) column[i] = left[j][y * 8 + i];
            for (int i = 0; i < 8; i++) row[i] = right[j][x * 8 + i];
            for (int i = 0; i < 8; i++) {
                for (int l = 0; l < 8; l++) sums[i][l] += column[i] * row[l];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) {
        for (int l = 0; l < 8; l += 4) {
            *(float4*)&c[(y * 8 + i) * n + x * 8 + l] =
                make_float4(sums[i][l], sums[i][l + 1], sums[i][l + 2], sums[i][l + 3]);
        }
    }
}
