// Its shared array is for rows of up to 1024 cells. That is a choice, and no fault.
__global__ void copy(float* out, const float* in, int rows, int cols) {
  __shared__ float kept[1024];
  const int row = blockIdx.x;
  for (int col = threadIdx.x; col < cols; col += blockDim.x) kept[col] = in[row * cols + col];
  for (int col = threadIdx.x; col < cols; col += blockDim.x) out[row * cols + col] = kept[col];
}
