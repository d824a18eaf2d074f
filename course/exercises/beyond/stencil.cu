// Blur: each cell becomes the mean of the 3 x 3 around it, and cells outside the matrix count as 0.
// This kernel is right, but it loads every cell nine times. Make a block load its tile once.
//
// launch: --block 32x8 --tile 8x32

extern "C" __global__ void blur(float* out, const float* in, int rows, int cols) {
  // TODO: load the tile, and a border of one cell around it, into shared memory.
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows || col >= cols) return;

  float sum = 0;
#pragma unroll 1  // Some compilers would write the loops out, and the starter's time would differ.
  for (int r = row - 1; r <= row + 1; ++r)
#pragma unroll 1
    for (int c = col - 1; c <= col + 1; ++c)
      if (r >= 0 && r < rows && c >= 0 && c < cols) sum += in[r * cols + c];
  out[row * cols + col] = sum / 9;
}
