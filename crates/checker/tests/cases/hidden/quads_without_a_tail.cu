// The last few elements fill no `float4`, and are left out.
__global__ void t(int n, const float* x, float* y) {
  int i = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (i + 3 < n) {
    float4 v = *(float4*)(x + i);
    *(float4*)(y + i) = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  }
}

void run(int n, const float* x, float* y) {
  t<<<(n + 1023) / 1024, 256>>>(n, x, y);
}
