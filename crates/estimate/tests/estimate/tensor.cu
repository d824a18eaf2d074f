// Kernels that do nothing but products on the tensor cores.
//
// launch: --arch sm_80

#define MULTIPLY(shape_and_types, sum)                                                 \
    asm volatile("mma.sync.aligned." shape_and_types                                   \
                 " {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"    \
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])              \
                 : "r"(threadIdx.x))

// Each product adds to the sums of the one that came CHAINS before it.
template <int CHAINS, bool IS_TF32>
__device__ void multiply(float* out, int trips) {
    float sums[CHAINS][4] = {};
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            if (IS_TF32) MULTIPLY("m16n8k8.row.col.f32.tf32.tf32.f32", sums[i % CHAINS]);
            if (!IS_TF32) MULTIPLY("m16n8k16.row.col.f32.f16.f16.f32", sums[i % CHAINS]);
        }
    }
    for (int i = 0; i < CHAINS; i++) out[i * blockDim.x + threadIdx.x] = sums[i][0];
}

extern "C" __global__ void halves(float* out, int trips) { multiply<8, false>(out, trips); }
extern "C" __global__ void tf32(float* out, int trips) { multiply<8, true>(out, trips); }
extern "C" __global__ void one_chain(float* out, int trips) { multiply<1, false>(out, trips); }
