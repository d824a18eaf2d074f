// Copies through a tile of 16 KiB, which is filled in several ways. Blocks have 256 threads.
#define KERNEL(name) extern "C" __global__ void name(float4* out, const float4* in, int n)

constexpr int THREADS = 256, QUADS = 1024, BYTES = 16 * QUADS;
__shared__ alignas(128) float4 tile[QUADS];
__shared__ unsigned long long mbarrier;

__device__ unsigned shared(void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void set_up(int arrivals) {
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared(&mbarrier)), "r"(arrivals));
        asm volatile("fence.proxy.async.shared::cta;");
    }
    __syncthreads();
}

__device__ void wait(int parity) {
    for (int is_over = 0; !is_over;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                     : "=r"(is_over) : "r"(shared(&mbarrier)), "r"(parity) : "memory");
    }
}

__device__ void start_copies(const float4* from) {
    for (int at = threadIdx.x, turn = 0; turn < QUADS / THREADS; turn++, at += THREADS) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared(tile + at)), "l"(from + at) : "memory");
    }
}

__device__ void ask_tma(const float4* from, int pieces) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(&mbarrier)), "n"(BYTES));
#pragma unroll 1
    for (int at = 0; at < QUADS; at += QUADS / pieces) {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(shared(tile + at)), "l"(from + at), "r"(BYTES / pieces), "r"(shared(&mbarrier)) : "memory");
    }
}

__device__ void store(float4* to) {
    for (int at = threadIdx.x, turn = 0; turn < QUADS / THREADS; turn++, at += THREADS) to[at] = tile[at];
}

__device__ void copy_by_tma(float4* out, const float4* in, int asker, int pieces) {
    set_up(1);
    if (threadIdx.x == asker) ask_tma(in + blockIdx.x * QUADS, pieces);
    wait(0);
    store(out + blockIdx.x * QUADS);
}

KERNEL(by_cp_async) {
    start_copies(in + blockIdx.x * QUADS);
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    store(out + blockIdx.x * QUADS);
}

KERNEL(by_cp_async_and_mbarrier) {
    set_up(THREADS);
    start_copies(in + blockIdx.x * QUADS);
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared(&mbarrier)));
    wait(0);
    store(out + blockIdx.x * QUADS);
}

KERNEL(by_tma) { copy_by_tma(out, in, 0, 1); }
KERNEL(by_tma_from_the_last_warp) { copy_by_tma(out, in, THREADS - 1, 1); }
KERNEL(by_tma_in_small_pieces) { copy_by_tma(out, in, 0, 64); }

KERNEL(by_tma_both_ways) {
    set_up(1);
    if (threadIdx.x > 0) return;
    ask_tma(in + blockIdx.x * QUADS, 1);
    wait(0);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
                 ::"l"(out + blockIdx.x * QUADS), "r"(shared(tile)), "n"(BYTES) : "memory");
}

KERNEL(by_tma_in_a_loop) {
    set_up(1);
    for (int at = blockIdx.x * QUADS, trip = 0; at < n * n / 4; at += gridDim.x * QUADS, trip++) {
        if (threadIdx.x == 0) ask_tma(in + at, 1);
        wait(trip % 2);
        store(out + at);
        __syncthreads();
    }
}

// The first warp works through a chain of multiply-adds. Only then may the others start theirs.
KERNEL(waits_for_a_warp) {
    constexpr int CHAIN = 1000;
    set_up(32);
    if (threadIdx.x >= 32) wait(0);
    float value = threadIdx.x;
#pragma unroll
    for (int link = 0; link < CHAIN; link++) value = value * value + 1;
    out[threadIdx.x].x = value;
    if (threadIdx.x < 32) {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&mbarrier)) : "memory");
    }
}

KERNEL(waits_for_nobody) {
    set_up(1);
    wait(0);
}

// Two groups of copies are started. The second is waited for at once, or left running.
template <int RUNNING> __device__ void in_two_groups(float4* out, const float4* in) {
    asm volatile("cp.async.commit_group;");
    start_copies(in + blockIdx.x * QUADS);
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(RUNNING) : "memory");
    out[blockIdx.x * THREADS + threadIdx.x] = {};
}

KERNEL(waits_for_both_groups) { in_two_groups<0>(out, in); }
KERNEL(waits_for_the_empty_group) { in_two_groups<1>(out, in); }
