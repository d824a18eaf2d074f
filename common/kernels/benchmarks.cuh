// What all the benchmarks have in common. They take the same parameters, and each says what it
// makes of `apart` and `step`, which count floats.
#define BENCHMARK(name) \
    extern "C" __global__ void name(float* out, const float* in, int trips, int apart, int step)

// No result is negative, but the compiler cannot know that, so it must work each one out.
__device__ void keep(float* out, float result) {
    if (result < 0) out[0] = result;
}

// Two bfloats between -2 and 2. Tensor cores draw less power on zeros, and the card then runs
// faster than it would on real data.
__device__ unsigned random_pair(unsigned seed) {
    unsigned bits = seed * 2654435761u;
    return (bits ^ bits >> 15) * 2246822519u & 0x80ff80ff | 0x3f003f00;
}
