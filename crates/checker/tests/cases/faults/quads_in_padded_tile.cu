// Padding by one float breaks the alignment of the rows.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x * 4, row = threadIdx.y;
  *reinterpret_cast<float4*>(&tile[row][col]) = *reinterpret_cast<const float4*>(&in[(top + row) * n + left + col]);  // <-
  __syncthreads();
  for (int k = 0; k < 4; ++k) out[(left + row) * n + top + col + k] = tile[col + k][row];
}
