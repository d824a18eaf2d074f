// 16-byte loads that several lanes share, and 16-byte stores to shared memory.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float4 tile[32][9];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, quad = threadIdx.x, row = threadIdx.y;
  tile[row][quad] = reinterpret_cast<const float4*>(&in[(top + row) * n + left])[quad];
  for (int k = 0; k < 4; ++k) {
    float4 v = __ldg(reinterpret_cast<const float4*>(&in[(top + quad * 4 + k) * n + left]) + row / 4);
    out[(left + row) * n + top + quad * 4 + k] = row % 4 == 0 ? v.x : row % 4 == 1 ? v.y : row % 4 == 2 ? v.z : v.w;
  }
  __syncthreads();
  out[(left + row) * n + top + quad] = reinterpret_cast<float*>(tile[quad])[row];
}
