// Move a word of 4 bytes with every access, and turn a patch of such words in registers.

constexpr int TILE = 32;
constexpr int BLOCK_ROWS = 8;

// Two halves, or four bytes.
template <typename T>
struct alignas(4) Word {
  T cells[4 / sizeof(T)];
};

template <typename T>
__device__ void transpose(T* out, const T* in, int n) {
  // A patch is a square of PATCH x PATCH elements: one word wide, and PATCH words tall.
  constexpr int PATCH = 4 / sizeof(T);
  // One padded tile for each word of a patch. `row` and `col` now count patches.
  __shared__ Word<T> tiles[PATCH][TILE][TILE + 1];

  // The tile's corner in the input. In the output the two change places.
  int top = blockIdx.x * TILE * PATCH;
  int left = blockIdx.y * TILE * PATCH;
  int col = threadIdx.x;

  for (int pass = 0; pass < TILE / BLOCK_ROWS; ++pass) {
    int row = pass * BLOCK_ROWS + threadIdx.y;
    const T* corner = &in[(top + row * PATCH) * n + left + col * PATCH];
    Word<T> patch[PATCH], turned[PATCH];
    for (int k = 0; k < PATCH; ++k) patch[k] = *reinterpret_cast<const Word<T>*>(corner + k * n);
    for (int k = 0; k < PATCH; ++k)
      for (int cell = 0; cell < PATCH; ++cell) turned[k].cells[cell] = patch[cell].cells[k];
    for (int k = 0; k < PATCH; ++k) tiles[k][row][col] = turned[k];
  }

  // Each thread goes on to read cells that other warps wrote.
  __syncthreads();

  for (int pass = 0; pass < TILE / BLOCK_ROWS; ++pass) {
    int row = pass * BLOCK_ROWS + threadIdx.y;
    T* corner = &out[(left + row * PATCH) * n + top + col * PATCH];
    for (int k = 0; k < PATCH; ++k)
      *reinterpret_cast<Word<T>*>(corner + k * n) = tiles[k][col][row];
  }
}

// A transpose only moves bits, so any type of the right size will do.
using Half = unsigned short;
using Byte = unsigned char;

extern "C" __global__ void halves(Half* out, const Half* in, int n) { transpose(out, in, n); }
extern "C" __global__ void bytes(Byte* out, const Byte* in, int n) { transpose(out, in, n); }
