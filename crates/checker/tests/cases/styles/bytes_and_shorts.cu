// Four lanes share each float: neighbouring bytes are no race.
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ __align__(4) unsigned char tile[8][36];
  int top = blockIdx.y * 8, left = blockIdx.x * 8, row = threadIdx.y, part = threadIdx.x;
  tile[row][part] = reinterpret_cast<const unsigned char*>(&in[(top + row) * n + left])[part];
  __syncthreads();
  if (part < 16)
    reinterpret_cast<short*>(&out[(left + row) * n + top])[part] =
        reinterpret_cast<short*>(&tile[part / 2][row * 4])[part % 2];
}
