// A matrix product in which each of SIDE x SIDE threads keeps EACH x EACH results of type T.
// With BLOCKS, the assembler is told to leave room for that many blocks on an SM.
constexpr int TILE = SIDE * EACH, THREADS = SIDE * SIDE;
#ifdef BLOCKS
#define BOUNDS __launch_bounds__(THREADS, BLOCKS)
#else
#define BOUNDS
#endif

extern "C" __global__ void BOUNDS kernel(T* c, const T* a, const T* b, int n) {
    __shared__ T left[TILE][DEPTH], right[DEPTH][TILE];
    int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    int top = blockIdx.y * TILE, first_col = blockIdx.x * TILE;
    T sums[EACH][EACH] = {};
    for (int k = 0; k < n; k += DEPTH) {
#pragma unroll
        for (int first = 0; first < TILE * DEPTH; first += THREADS) {
            int at = first + threadIdx.x;
            left[at / DEPTH][at % DEPTH] = a[(top + at / DEPTH) * n + k + at % DEPTH];
            right[at / TILE][at % TILE] = b[(k + at / TILE) * n + first_col + at % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int j = 0; j < DEPTH; j++) {
            for (int row = 0; row < EACH; row++) {
                for (int col = 0; col < EACH; col++) {
                    sums[row][col] += left[y + row * SIDE][j] * right[j][x + col * SIDE];
                }
            }
        }
        __syncthreads();
    }
    for (int row = 0; row < EACH; row++) {
        for (int col = 0; col < EACH; col++) {
            c[(top + y + row * SIDE) * n + first_col + x + col * SIDE] = sums[row][col];
        }
    }
}
