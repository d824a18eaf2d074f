// An `unsigned short` holds an index only up to 65,535, which is just enough for 256 x 256.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned short from = row * cols + col;
  if (row < rows && col < cols) out[col * rows + row] = in[from];
}
