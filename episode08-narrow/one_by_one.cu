// Episode 05's tile, for elements of 1 or 2 bytes. Each access still moves one element.

constexpr int TILE = 32;
constexpr int BLOCK_ROWS = 8;

template <typename T>
__device__ void transpose(T* out, const T* in, int n) {
  // A bank holds 4 bytes, so that is how much padding a row needs.
  __shared__ T tile[TILE][TILE + 4 / sizeof(T)];

  // The tile's corner in the input. In the output the two change places.
  int top = blockIdx.x * TILE;
  int left = blockIdx.y * TILE;
  int col = threadIdx.x;

  for (int pass = 0; pass < TILE / BLOCK_ROWS; ++pass) {
    int row = pass * BLOCK_ROWS + threadIdx.y;
    tile[row][col] = in[(top + row) * n + left + col];
  }

  // Each thread goes on to read cells that other warps wrote.
  __syncthreads();

  for (int pass = 0; pass < TILE / BLOCK_ROWS; ++pass) {
    int row = pass * BLOCK_ROWS + threadIdx.y;
    out[(left + row) * n + top + col] = tile[col][row];
  }
}

// A transpose only moves bits, so any type of the right size will do.
using Half = unsigned short;
using Byte = unsigned char;

extern "C" __global__ void halves(Half* out, const Half* in, int n) { transpose(out, in, n); }
extern "C" __global__ void bytes(Byte* out, const Byte* in, int n) { transpose(out, in, n); }
