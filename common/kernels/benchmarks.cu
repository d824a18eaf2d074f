// Small kernels that each keep one part of a card busy.
#include "benchmarks.cuh"

constexpr int WARP = 32;
constexpr int SIDE = 8192;
// The instructions in one trip. There are so many that the loop's own hardly count.
constexpr int PER_TRIP = 256;
// The accesses in one trip over L2, and the 2 MB that they stay within.
constexpr int ACCESSES = 8;
constexpr int L2_FLOATS = 1 << 19;

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Every real kernel waits for its parameters, so this one does too.
BENCHMARK(empty) { keep(out, trips); }

// Each multiply-add needs the result of the one that came CHAINS before it.
template <typename T, int CHAINS>
__device__ void multiply_add(float* out, int trips) {
    T values[CHAINS];
    for (int i = 0; i < CHAINS; i++) values[i] = threadIdx.x + i;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < PER_TRIP; i++) {
            values[i % CHAINS] = values[i % CHAINS] * T(-0.5) + values[(i + 1) % CHAINS];
        }
    }
    for (int i = 0; i < CHAINS; i++) keep(out, fabs(values[i]) + trips);
}

BENCHMARK(one_chain) { multiply_add<float, 1>(out, trips); }
BENCHMARK(floats) { multiply_add<float, 4>(out, trips); }
BENCHMARK(doubles) { multiply_add<double, 4>(out, trips); }

// Each sine is one instruction of the unit for special functions.
BENCHMARK(specials) {
    float value = threadIdx.x;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < PER_TRIP; i++) value = __sinf(value);
    }
    keep(out, value + trips);
}

// Each lane looks up an entry of its own.
__constant__ float table[WARP + PER_TRIP];
BENCHMARK(constants) {
    float sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < PER_TRIP; i++) sum += table[threadIdx.x % WARP + trip * step + i];
    }
    keep(out, sum);
}

// Shared memory has no atomic for floats, so each lane tries until it gets through. `step` is 0.
BENCHMARK(retries) {
    __shared__ float totals[WARP];
    totals[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < ACCESSES; i++) atomicAdd(&totals[threadIdx.x * step], threadIdx.x + 1);
    }
    __syncthreads();
    keep(out, totals[0]);
}

// Loads from shared memory with no bank conflict.
BENCHMARK(wavefronts) {
    __shared__ volatile float row[WARP];
    if (threadIdx.x < WARP) row[threadIdx.x] = 1;
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
#pragma unroll
        for (int i = 0; i < PER_TRIP; i++) sum += row[threadIdx.x % WARP];
    }
    keep(out, sum);
}

// 16 bytes a thread.
BENCHMARK(copy) { ((float4*)out)[thread()] = ((const float4*)in)[thread()]; }

// Where a thread's first float is, if each block has a 32 x 32 tile of an 8192 x 8192 matrix.
// Blocks that follow each other go along the rows, or else down the columns.
__device__ int first_in_tile(bool goes_down) {
    int fast = blockIdx.x % (SIDE / WARP) * WARP, slow = blockIdx.x / (SIDE / WARP) * WARP;
    int top = goes_down ? fast : slow, left = goes_down ? slow : fast;
    return (top + threadIdx.x / WARP) * SIDE + left + threadIdx.x % WARP;
}

// For a block of 256 threads.
__device__ void move_tile(float* out, const float* in) {
    float held[4];
    for (int i = 0; i < 4; i++) held[i] = in[8 * i * SIDE];
    for (int i = 0; i < 4; i++) out[8 * i * SIDE] = held[i];
}

BENCHMARK(no_jumps) { move_tile(out + first_in_tile(false), in + first_in_tile(false)); }
BENCHMARK(reads_jump) { move_tile(out + first_in_tile(false), in + first_in_tile(true)); }
BENCHMARK(writes_jump) { move_tile(out + first_in_tile(true), in + first_in_tile(false)); }

// Where a thread's accesses of one trip begin, if the lanes of a warp are `apart` floats apart.
__device__ int first_in_l2(int trip, int apart) {
    int warp = (trip * gridDim.x * blockDim.x + thread()) / WARP;
    return (warp % (L2_FLOATS / (ACCESSES * WARP)) * ACCESSES * WARP * apart) % L2_FLOATS +
           threadIdx.x % WARP * apart;
}

// `__ldcg` goes past L1.
BENCHMARK(l2_loads) {
    float sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        const float* first = in + first_in_l2(trip, apart);
        for (int i = 0; i < ACCESSES; i++) sum += __ldcg(first + i * WARP * apart);
    }
    keep(out, sum);
}

BENCHMARK(l2_stores) {
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        float* first = out + first_in_l2(trip, apart);
        for (int i = 0; i < ACCESSES; i++) first[i * WARP * apart] = trip;
    }
}

BENCHMARK(l2_atomics) {
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        int* first = (int*)out + first_in_l2(trip, apart);
        for (int i = 0; i < ACCESSES; i++) atomicAdd(first + i * WARP * apart, 1);
    }
}

BENCHMARK(atomics) { atomicAdd(out, 1.0f); }

// `step` is 0. If the assembler knew that, it would add up within each warp first.
BENCHMARK(integer_atomics) { atomicAdd((int*)out + threadIdx.x * step, 1); }

// Each address needs the value loaded before it, so a trip takes one load's latency. The warps
// start `apart` floats apart, and move on by `step`.
template <bool STORES, bool MEETS>
__device__ void chase(float* out, const float* in, int trips, int apart, int step) {
    int at = thread() / WARP * apart + threadIdx.x % WARP;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        float value = in[at];
        if (STORES) out[at] = value;
        at += step + (value < 0);
        // This barrier takes a vote, so that it cannot be passed before the value has come.
        if (MEETS) at += __syncthreads_or(value < 0);
    }
    keep(out, at);
}

BENCHMARK(chase_alone) { chase<false, false>(out, in, trips, apart, step); }
BENCHMARK(chase_together) { chase<false, true>(out, in, trips, apart, step); }
BENCHMARK(chase_and_store) { chase<true, false>(out, in, trips, apart, step); }
