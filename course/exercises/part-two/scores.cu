// `q` and `k` each have n rows of 64 floats. Multiply every row of `q` with every row of `k`, as
// attention does. This kernel is right, but slow. n is a multiple of 32, and is 4096 for the time.
//
// launch: --block 32x32 --tile 32x32

constexpr int TILE = 32;
constexpr int WIDTH = 64;

extern "C" __global__ void scores(float* out, const float* q, const float* k, int n) {
  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  // TODO: take both rows from tiles in shared memory.
  float sum = 0;
  for (int i = 0; i < WIDTH; ++i) sum += q[(top + row) * WIDTH + i] * k[(left + col) * WIDTH + i];
  out[(top + row) * n + left + col] = sum;
}
