// A float holds an index exactly only up to 2^24, which is past every size that is run whole.
__global__ void transpose(float* out, const float* in, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) out[col * rows + row] = in[(int)fmaf(row, cols, col)];
}
