// Keeps the tensor cores busy with `wgmma`, in which four warps multiply 64 x 16 by 16 x 128
// bfloats that lie in shared memory.
//
// launch: --arch sm_90a
#include "benchmarks.cuh"

// The tile has 128 rows of 128 bytes. Its first 64 rows serve as A, and all of them as B.
constexpr int PAIRS = 128 * 32;
constexpr int SUMS = 64;

#define FOUR_SUMS(at) "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3])
#define SIXTEEN_SUMS(at) FOUR_SUMS(at), FOUR_SUMS(at + 4), FOUR_SUMS(at + 8), FOUR_SUMS(at + 12)

__device__ void start_product(float (&sums)[SUMS], unsigned long long a, unsigned long long b) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
        " %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
        " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31,"
        " %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47,"
        " %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
        "}, %64, %65, 1, 1, 1, 0, 0;"
        : SIXTEEN_SUMS(0), SIXTEEN_SUMS(16), SIXTEEN_SUMS(32), SIXTEEN_SUMS(48)
        : "l"(a), "l"(b));
}

// On each trip, the warps start a group of products and wait for it.
template <int PRODUCTS_PER_TRIP>
__device__ void multiply(float* out, int trips) {
    __shared__ __align__(1024) unsigned tile[PAIRS];
    for (int i = threadIdx.x; i < PAIRS; i += blockDim.x) tile[i] = random_pair(i);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();

    // A descriptor counts in 16 bytes: the address, 1024 bytes for 8 rows, and the widest swizzle.
    unsigned long long start = __cvta_generic_to_shared(tile) / 16 | 64ull << 32 | 1ull << 62;
    float sums[SUMS] = {};
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < PRODUCTS_PER_TRIP; i++) {
            start_product(sums, start + i % 4 * 2, start + (i + 1) % 4 * 2);
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
    keep(out, fabsf(sums[0]) + trips);
}

BENCHMARK(wgmma_chain) { multiply<1>(out, trips); }
BENCHMARK(wgmma) { multiply<8>(out, trips); }
