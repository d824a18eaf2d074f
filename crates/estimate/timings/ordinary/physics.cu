// Arithmetic on values of type T.

// The pull of all n bodies on each.
__global__ void bodies(T* out, const T* in, int n) {
    __shared__ T xs[256], ys[256], zs[256];
    int own = blockIdx.x * 256 + threadIdx.x;
    T x = in[own], y = in[n + own], z = in[2 * n + own], pull[3] = {};
    for (int first = 0; first < n; first += 256) {
        xs[threadIdx.x] = in[first + threadIdx.x];
        ys[threadIdx.x] = in[n + first + threadIdx.x];
        zs[threadIdx.x] = in[2 * n + first + threadIdx.x];
        __syncthreads();
        for (int other = 0; other < 256; other++) {
            T dx = xs[other] - x, dy = ys[other] - y, dz = zs[other] - z;
            T near = rsqrt(dx * dx + dy * dy + dz * dz + (T)0.01), cubed = near * near * near;
            pull[0] += dx * cubed, pull[1] += dy * cubed, pull[2] += dz * cubed;
        }
        __syncthreads();
    }
    for (int axis = 0; axis < 3; axis++) out[axis * n + own] = pull[axis];
}

// These literals are doubles, so each step is done in doubles even if T is float.
__global__ void bend(T* out, const T* in) {
    int at = blockIdx.x * 256 + threadIdx.x;
    T x = in[at];
    for (int k = 0; k < 16; k++) x = 2.0 * x / (x * x + 1.5);
    out[at] = x;
}

__global__ void waves(T* out, const T* in) {
    int at = blockIdx.x * 256 + threadIdx.x;
    T x = in[at];
    out[at] = exp(-x) * sin(7 * x) + sqrt(x) * cos(3 * x) + log(1 + x);
}
