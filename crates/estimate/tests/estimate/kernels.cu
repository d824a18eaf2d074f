// Kernels for the tests of the model. All take the same parameters.
#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int n)

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(strided_copy) {
    for (int at = thread(); at < n * n; at += gridDim.x * blockDim.x) out[at] = in[at];
}

// One loop counts down to and including its end, the other up, and both hold a barrier.
KERNEL(nested_copy) {
    for (int row = n - 1; row >= 0; row--) {
        for (unsigned left = 0; left != n; left += blockDim.x) {
            out[row * n + left + threadIdx.x] = in[row * n + left + threadIdx.x];
            __syncthreads();
        }
    }
}

KERNEL(gather) { out[thread()] = in[(int)in[thread()]]; }

KERNEL(triangle) {
    float sum = 0;
    for (int row = 0; row <= blockIdx.x; row++) sum += in[row * n + threadIdx.x];
    out[thread()] = sum;
}

KERNEL(escape) {
    float value = thread();
    for (int trip = 0; trip < n && value < 1e30f; trip++) value *= 1.001f;
    out[thread()] = value;
}

KERNEL(one_total) { atomicAdd(out, in[thread()]); }

KERNEL(past_the_end) { out[n * n + thread()] = 0; }

KERNEL(endless) {
    for (float value = 0; value < n; value *= 2) ((volatile float*)out)[0] = value;
}

KERNEL(sleeps) {
    __nanosleep(1000000);
    out[thread()] = in[thread()];
}

// One thread of one block adds up the whole input.
__device__ void copy_and_add_up(float* out, const float* in, int n, bool is_chosen) {
    float value = in[thread()];
    if (is_chosen && threadIdx.x == 0) {
        for (int at = 0; at < n * n; at++) value += in[at];
    }
    out[thread()] = value;
}

KERNEL(long_middle_block) { copy_and_add_up(out, in, n, blockIdx.x == n / 8 + 3); }
KERNEL(long_range_of_blocks) { copy_and_add_up(out, in, n, blockIdx.x > 70 && blockIdx.x < 73); }
KERNEL(long_first_block) { copy_and_add_up(out, in, n, blockIdx.x == 0); }

KERNEL(long_count_in_one_block) {
    float value = 0;
    for (int at = 0; at < (blockIdx.x == 77 ? n * n : n / 1024); at++) value += in[at];
    out[thread()] = value;
}

// No block takes the second way, since the grid ends with the input.
KERNEL(with_a_way_for_the_edge) {
    if ((blockIdx.x + 1) * blockDim.x <= n * n) {
        out[thread()] = in[thread()];
    } else {
        for (int at = thread(); at < n * n; at += blockDim.x) out[at] = in[at] + 1;
    }
}

__constant__ float table[8192] = {1, 2, 3};

template <int APART>
__device__ void look_up(float* out, const float* in) {
    float value = in[thread()];
    for (int k = 0; k < 16; k++) value += table[threadIdx.x % 32 * APART + 32 * k];
    out[thread()] = value;
}

KERNEL(one_constant) { look_up<0>(out, in); }
KERNEL(a_constant_for_each_lane) { look_up<1>(out, in); }
KERNEL(constants_far_apart) { look_up<200>(out, in); }

KERNEL(double_literal) {
    float value = in[thread()];
#pragma unroll 4
    for (int k = 0; k < 16; k++) value = 2.0 * value / (value * value + 1.5);
    out[thread()] = value;
}

KERNEL(sine) { out[thread()] = sinf(in[thread()]); }

KERNEL(prints) { printf("%f\n", in[thread()]); }

KERNEL(shared_total) {
    __shared__ float total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, in[thread()]);
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = total;
}

// Each thread keeps 60 values from one trip to the next.
__device__ void keep_many(float* out, const float* in, int n) {
    float sums[60] = {};
#pragma unroll 1
    for (int trip = 0; trip < n; trip++) {
        float value = in[trip * blockDim.x + threadIdx.x];
        for (int i = 0; i < 60; i++) sums[i] = sums[i] * value + i;
    }
    for (int i = 0; i < 60; i++) out[i * n + thread()] = sums[i];
}

KERNEL(many_values) { keep_many(out, in, n); }
KERNEL(__launch_bounds__(256, 4) many_values_in_four_blocks) { keep_many(out, in, n); }
KERNEL(__launch_bounds__(256, 8) many_values_in_eight_blocks) { keep_many(out, in, n); }

// The dividend is a remainder, which is 0 in one lane or another on every trip.
KERNEL(divides_zero) {
    float sum = 0;
    for (int trip = 0; trip < n; trip++) sum += float((threadIdx.x + trip) % 32) / n;
    out[thread()] = sum;
}

KERNEL(divides_more_than_zero) {
    float sum = 0;
    for (int trip = 0; trip < n; trip++) sum += float((threadIdx.x + trip) % 32 + 1) / n;
    out[thread()] = sum;
}

// Each thread has a run of neighbouring floats.
template <int RUN>
__device__ void copy_a_run(float* out, const float* in) {
#pragma unroll 1
    for (int at = thread() * RUN; at < (thread() + 1) * RUN; at++) out[at] = in[at];
}

KERNEL(short_runs) { copy_a_run<32>(out, in); }
KERNEL(long_runs) { copy_a_run<2048>(out, in); }

// Each block takes a number, and waits until the block with the number before has had its turn.
KERNEL(in_turns) {
    if (threadIdx.x > 0) return;
    int number = atomicAdd((int*)out, 1);
    volatile int* is_done = (int*)out + 1;
    while (number > 0 && !is_done[number - 1]) {}
    is_done[number] = true;
}

// No lane passes the test, but the assembler turns it into guards, and the banks still see those.
KERNEL(guarded_by_nobody) {
    __shared__ float cells[512];
    for (int trip = 0; trip < n; trip++) {
        if (threadIdx.x > n) cells[threadIdx.x] += cells[threadIdx.x + 1];
        __syncthreads();
    }
    out[thread()] = cells[0];
}

// Each block tells at once that it has started. It looks back, and may stop at one that is done.
template <bool CAN_STOP>
__device__ void look_back(float* out) {
    if (threadIdx.x > 0) return;
    volatile int* states = (int*)out;
    states[blockIdx.x] = 1;
    int state = 0;
#pragma unroll 1
    for (int earlier = blockIdx.x - 1; earlier >= 0 && !(CAN_STOP && state == 2); earlier--) {
        do {
            __nanosleep(20);
            state = states[earlier];
        } while (state == 0);
    }
    states[blockIdx.x] = 2;
}

KERNEL(looks_back) { look_back<true>(out); }
KERNEL(looks_all_the_way) { look_back<false>(out); }

KERNEL(under_a_lock) {
    if (threadIdx.x > 0) return;
    for (bool is_done = false; !is_done;) {
        is_done = atomicCAS((int*)out, 0, 1) == 0;
        if (is_done) ((volatile float*)out)[1] += in[blockIdx.x], atomicExch((int*)out, 0);
    }
}

// The block that finishes last adds up what all have stored.
KERNEL(last_adds_up) {
    if (threadIdx.x > 0) return;
    volatile float* sums = out + 1;
    sums[blockIdx.x] = in[blockIdx.x];
    if (atomicAdd((int*)out, 1) != gridDim.x - 1) return;
    for (int block = 1; block < gridDim.x; block++) sums[0] += sums[block];
}

// With a STEP of 1 the index changes on each trip, and the array cannot simply be 16 registers.
template <int STEP>
__device__ void add_to_cells(float* out, int n) {
    float cells[16] = {};
#pragma unroll 1
    for (int trip = 0; trip < n; trip++) cells[STEP * trip % 16] += trip;
    for (int i = 0; i < 16; i++) out[i * n + thread()] = cells[i];
}

KERNEL(one_cell) { add_to_cells<0>(out, n); }
KERNEL(cells_in_turn) { add_to_cells<1>(out, n); }

// The first half of the grid writes one array, and the second half the other.
KERNEL(two_outputs) {
    int half = gridDim.x * blockDim.x / 2;
    (thread() < half ? out : (float*)in)[thread() % half] = 1;
}

KERNEL(looks_back_and_reads_all_before) {
    look_back<true>(out);
    float sum = 0;
#pragma unroll 1
    for (int row = 0; row < blockIdx.x; row++) sum += in[row * n + threadIdx.x];
    out[n + thread()] = sum;
}
