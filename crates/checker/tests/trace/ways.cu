// Each kernel takes its values to the output by another way, for `--cell` to follow back.
//
// launch: --arch sm_90

constexpr unsigned HALF_WARP = 0xffff;

__device__ __noinline__ float2 swapped(float first, float second) {
    return make_float2(second, first);
}

// A copy, for --block 32x1 --tile 1x64.
extern "C" __global__ void by_calls(float* out, const float* in, int n) {
    int at = blockIdx.y * n + blockIdx.x * 64 + 2 * threadIdx.x;
    float2 pair = swapped(in[at + 1], in[at]);
    out[at] = pair.x;
    out[at + 1] = pair.y;
}

// A copy, for --block 8x1 --tile 1x64. The index keeps `own` out of the registers.
extern "C" __global__ void by_local_array(float* out, const float* in, int n) {
    int at = blockIdx.y * n + blockIdx.x * 64 + 8 * threadIdx.x;
    float own[8];
    for (int i = 0; i < 8; ++i) own[(i + threadIdx.x) % 8] = in[at + i];
    asm volatile("" : : "l"(own) : "memory");
    for (int i = 0; i < 8; ++i) out[at + i] = own[(i + threadIdx.x) % 8];
}

// Three transposes of an 8 x 8 tile of halves, for --block 32x1 --tile 8x8. Four lanes share a row.
__device__ unsigned& own_pair(const unsigned short* matrix, int tile_row, int tile_col, int n) {
    return *(unsigned*)&matrix[(8 * tile_row + threadIdx.x / 4) * n + 8 * tile_col +
                               2 * (threadIdx.x % 4)];
}

extern "C" __global__ void by_ldmatrix(unsigned short* out, const unsigned short* in, int n) {
    __shared__ __align__(16) unsigned tile[32];
    tile[threadIdx.x] = own_pair(in, blockIdx.y, blockIdx.x, n);
    __syncwarp();
    unsigned row = __cvta_generic_to_shared(&tile[4 * (threadIdx.x % 8)]), pair;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
                 : "=r"(pair) : "r"(row) : "memory");
    own_pair(out, blockIdx.x, blockIdx.y, n) = pair;
}

extern "C" __global__ void by_stmatrix(unsigned short* out, const unsigned short* in, int n) {
    __shared__ __align__(16) unsigned tile[32];
    unsigned row = __cvta_generic_to_shared(&tile[4 * (threadIdx.x % 8)]);
    asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};"
                 : : "r"(row), "r"(own_pair(in, blockIdx.y, blockIdx.x, n)) : "memory");
    __syncwarp();
    own_pair(out, blockIdx.x, blockIdx.y, n) = tile[threadIdx.x];
}

extern "C" __global__ void by_movmatrix(unsigned short* out, const unsigned short* in, int n) {
    unsigned pair = own_pair(in, blockIdx.y, blockIdx.x, n);
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    own_pair(out, blockIdx.x, blockIdx.y, n) = pair;
}

// The rest are no transposes.
extern "C" __global__ void sum(float* out, const float* in) {
    float sum = in[4 * blockIdx.x + threadIdx.x];
    sum += __shfl_down_sync(0xf, sum, 2, 4);
    sum += __shfl_down_sync(0xf, sum, 1, 4);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

extern "C" __global__ void product(float* out, const float* a, const float* b) {
    float sum = 0;
    for (int k = 0; k < 32; ++k) sum += a[32 * blockIdx.x + k] * b[32 * k + threadIdx.x];
    out[32 * blockIdx.x + threadIdx.x] = sum;
}

extern "C" __global__ void vote(unsigned* out, const float* in) {
    out[threadIdx.x] = threadIdx.x < 16 ? __ballot_sync(HALF_WARP, in[threadIdx.x] > 0.5f) : 7;
}

// The block that ends last writes the output.
extern "C" __global__ void last_block(float* out, unsigned* done) {
    if (atomicAdd(done, 1) == gridDim.x - 1) *out = 1;
}
