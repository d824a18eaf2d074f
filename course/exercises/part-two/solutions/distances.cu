// Each thread works out a patch of distances, so a value that it reads serves several.
//
// launch: --block 16x16 --tile 64x64

constexpr int SIDE = 16;
constexpr int PATCH = 4;
constexpr int TILE = SIDE * PATCH;
constexpr int WIDTH = 64;
constexpr int DEPTH = 32;

extern "C" __global__ void distances(float* out, const float* a, const float* b, int n) {
  __shared__ float a_tile[TILE][DEPTH + 1];
  __shared__ float b_tile[TILE][DEPTH + 1];

  int top = blockIdx.y * TILE;
  int left = blockIdx.x * TILE;
  int row = threadIdx.y;
  int col = threadIdx.x;

  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < WIDTH; start += DEPTH) {
    for (int cell = row * SIDE + col; cell < TILE * DEPTH; cell += SIDE * SIDE) {
      int point = cell / DEPTH;
      int k = cell % DEPTH;
      a_tile[point][k] = a[(top + point) * WIDTH + start + k];
      b_tile[point][k] = b[(left + point) * WIDTH + start + k];
    }
    __syncthreads();
    for (int k = 0; k < DEPTH; ++k) {
      for (int i = 0; i < PATCH; ++i) {
        for (int j = 0; j < PATCH; ++j) {
          float apart = a_tile[row + i * SIDE][k] - b_tile[col + j * SIDE][k];
          sums[i][j] += apart * apart;
        }
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < PATCH; ++i) {
    for (int j = 0; j < PATCH; ++j) {
      out[(top + row + i * SIDE) * n + left + col + j * SIDE] = sums[i][j];
    }
  }
}
