// Doubles, special functions and constant memory.
__constant__ float table[2048] = {1, 2, 3};

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The potential at each point of a plane, from 512 charges in constant memory.
__global__ void potential(float* out, int n) {
    float x = thread() % n, y = thread() / n, sum = 0;
    for (int at = 0; at < 2048; at += 4) {
        float dx = x - table[at], dy = y - table[at + 1], dz = table[at + 2];
        sum += table[at + 3] / sqrtf(dx * dx + dy * dy + dz * dz + 1);
    }
    out[thread()] = sum;
}

// Each of eight channels has its own polynomial.
__global__ void polynomials(float* out, const float* in) {
    float x = in[thread()], sum = 0;
    for (int k = 0; k < 24; k++) sum = sum * x + table[threadIdx.x % 8 * 24 + k];
    out[thread()] = sum;
}

// A 5 x 5 filter over a tile with a border.
__global__ void tiled_filter(float* out, const float* in, int n) {
    __shared__ float tile[32][32];
    int x = threadIdx.x, y = threadIdx.y;
    int col = blockIdx.x * 28 + x - 2, row = blockIdx.y * 28 + y - 2;
    bool is_inside = row >= 0 && row < n && col >= 0 && col < n;
    tile[y][x] = is_inside ? in[row * n + col] : 0;
    __syncthreads();
    if (!is_inside || x < 2 || x >= 30 || y < 2 || y >= 30) return;
    float sum = 0;
    for (int i = 0; i < 25; i++) sum += table[i] * tile[y + i / 5 - 2][x + i % 5 - 2];
    out[row * n + col] = sum;
}

// One frequency of a Fourier transform in each thread.
__global__ void fourier(float2* out, const float* in, int n) {
    float2 sum = {0, 0};
    for (int at = 0; at < n; at++) {
        float angle = 6.2831853f * (thread() * at % n) / n;
        sum.x += in[at] * __cosf(angle), sum.y -= in[at] * __sinf(angle);
    }
    out[thread()] = sum;
}

// The distance between two places on a globe.
__global__ void haversine(double* out, const double2* from, const double2* to) {
    double2 a = from[thread()], b = to[thread()];
    double north = sin((b.x - a.x) / 2), east = sin((b.y - a.y) / 2);
    out[thread()] = 12742 * asin(sqrt(north * north + cos(a.x) * cos(b.x) * east * east));
}

// A cube root by Newton's method.
__global__ void newton(double* out, const double* in) {
    double cube = in[thread()] + 1, root = 1;
    for (int step = 0; step < 20; step++) root = (2 * root + cube / (root * root)) / 3;
    out[thread()] = root;
}

// A path of a share's price, from random numbers that the thread makes.
__global__ void random_walk(float* out, int steps) {
    unsigned state = thread() * 2654435761u + 1;
    float price = 100;
    for (int step = 0; step < steps; step++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        float size = sqrtf(-2 * logf(((state >> 16) + 1) / 65537.0f));
        price *= expf(0.01f * size * cospif((state & 0xffff) / 32768.0f));
    }
    out[thread()] = price;
}

// Steps of the Lorenz system.
__global__ void lorenz(double* out, int steps) {
    double x = thread() * 1e-6, y = 1, z = 1;
    for (int step = 0; step < steps; step++) {
        double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8.0 / 3 * z;
        x += 0.001 * dx, y += 0.001 * dy, z += 0.001 * dz;
    }
    out[thread()] = x + y + z;
}

// A power modulo a number that is known only when it runs.
__global__ void modular_power(unsigned* out, unsigned modulus) {
    unsigned long long value = thread() + 2;
    for (int step = 0; step < 32; step++) value = value * value % modulus;
    out[thread()] = value;
}
