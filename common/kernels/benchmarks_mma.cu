// Keeps the tensor cores busy with `mma`, in which one warp multiplies 16 x 16 by 16 x 8 bfloats.
//
// launch: --arch sm_80
#include "benchmarks.cuh"

constexpr int PRODUCTS_PER_TRIP = 32;

// Each product adds to the sums of the one that came CHAINS before it.
template <int CHAINS>
__device__ void multiply(float* out, int trips) {
    unsigned pairs[8];
    for (int i = 0; i < 8; i++) pairs[i] = random_pair(8 * threadIdx.x + i);
    float sums[CHAINS][4] = {};
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < PRODUCTS_PER_TRIP; i++) {
            float* sum = sums[i % CHAINS];
            const unsigned *a = pairs, *b = pairs + 4 + i % 2 * 2;
            asm volatile(
                "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
                " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
        }
    }
    for (int i = 0; i < CHAINS; i++) keep(out, fabsf(sums[i][0]) + trips);
}

BENCHMARK(mma_chain) { multiply<1>(out, trips); }
BENCHMARK(mma) { multiply<8>(out, trips); }
