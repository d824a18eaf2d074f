// Applies one function, F, to two values of type T again and again.
#define ALL_LANES 0xffffffff
typedef unsigned long long u64;

#define MULTIPLY_ADD x * y + y
#define DIVIDE y / (x + 1)
#define FAST_DIVIDE __fdividef(y, x + 1)
#define RECIPROCAL 1 / (x + y)
#define ROOT sqrt(x + y)
#define RECIPROCAL_ROOT rsqrt(x + y)
#define EXP exp(-x)
#define FAST_EXP __expf(-x)
#define LOG log(x + 2)
#define FAST_LOG __logf(x + 2)
#define SINE sin(x + y)
#define FAST_SINE __sinf(x + y)
#define POWER pow(x + 1, y / 2)
#define TANH tanh(x + y)
#define ERF erf(x + y)
#define ANGLE atan2(x, y)
#define FRACTION x * y + y - floor(x * y + y)
#define THROUGH_INT (int)(x * 100) * (T)0.005 + y / 4
#define THROUGH_DOUBLE x * 0.3 + y
#define CLAMP min(max(x * y, y / 4), 1 - y / 4)
#define QUOTIENT (x + 1000003) / (y + trip)
#define REMAINDER (x + 1000003) % (y + trip)
#define BY_SEVEN (x + 1000003) / 7 + y
#define HASH (x ^ x >> 13) * 2654435761u + y
#define COUNT_BITS __popc(x) + y
#define SHUFFLE __shfl_xor_sync(ALL_LANES, x, 1) + y
#define BALLOT __ballot_sync(ALL_LANES, x & 1) + y

extern "C" __global__ void kernel(T* out, int trips) {
    bool is_whole = (T)0.5 == 0;
    T y = is_whole ? (T)(threadIdx.x + 3) : (T)(threadIdx.x + 64) / 512;
    T values[2] = {y, y / 2};
#pragma unroll 4
    for (int trip = 0; trip < trips; trip++) {
        for (T& x : values) x = F;
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = values[0] + values[1];
}
