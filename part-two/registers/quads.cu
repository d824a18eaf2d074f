// Move four floats with every load and store. For that, the tile of a is kept turned.

constexpr int SIDE = 16;  // The block has SIDE x SIDE threads.
constexpr int THREADS = SIDE * SIDE;
constexpr int PATCH = 8;
constexpr int TILE = SIDE * PATCH;
constexpr int DEPTH = 8;  // How far one step goes along k.
constexpr int QUAD = 4;

// Four floats in a row, as one value.
__device__ float4& quad(float& first) { return reinterpret_cast<float4&>(first); }
__device__ float4 quad(const float& first) { return reinterpret_cast<const float4&>(first); }

// Two blocks must fit on an SM, which leaves each thread 128 registers.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    product(float* c, const float* a, const float* b, int n) {
  __shared__ __align__(16) float a_tile[DEPTH][TILE + QUAD];
  __shared__ __align__(16) float b_tile[DEPTH][TILE];

  // Move to the block's rows of a, its columns of b, and its tile of c.
  a += blockIdx.y * TILE * n;
  b += blockIdx.x * TILE;
  c += blockIdx.y * TILE * n + blockIdx.x * TILE;

  // The first cell of the thread's patch. It is four squares of 4 x 4, half a tile apart.
  int row = threadIdx.x / SIDE * QUAD;
  int col = threadIdx.x % SIDE * QUAD;

  // Each thread loads one quad of each tile, which starts at this cell.
  int cell = threadIdx.x * QUAD;
  int a_row = cell / DEPTH, a_k = cell % DEPTH;
  int b_k = cell / TILE, b_col = cell % TILE;

  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < n; start += DEPTH) {
    float4 a_quad = quad(a[a_row * n + start + a_k]);
    float4 b_quad = quad(b[(start + b_k) * n + b_col]);
    a_tile[a_k + 0][a_row] = a_quad.x;
    a_tile[a_k + 1][a_row] = a_quad.y;
    a_tile[a_k + 2][a_row] = a_quad.z;
    a_tile[a_k + 3][a_row] = a_quad.w;
    quad(b_tile[b_k][b_col]) = b_quad;

    // Each thread goes on to read cells that other warps wrote.
    __syncthreads();

#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
      __align__(16) float from_a[PATCH], from_b[PATCH];
      for (int i = 0; i < PATCH; i += QUAD) {
        quad(from_a[i]) = quad(a_tile[k][row + i * SIDE]);
        quad(from_b[i]) = quad(b_tile[k][col + i * SIDE]);
      }
      for (int i = 0; i < PATCH; ++i) {
        for (int j = 0; j < PATCH; ++j) sums[i][j] += from_a[i] * from_b[j];
      }
    }

    // The next step overwrites cells that slower warps may still need.
    __syncthreads();
  }

  for (int i = 0; i < PATCH; ++i) {
    int c_row = row + i / QUAD * QUAD * SIDE + i % QUAD;
    for (int j = 0; j < PATCH; j += QUAD) {
      float4 result = {sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]};
      reinterpret_cast<float4*>(c)[(c_row * n + col + j * SIDE) / QUAD] = result;
    }
  }
}
