// `quads_without_a_tail.cu` without its fault.
__global__ void t(int n, const float* x, float* y) {
  int i = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (i + 3 < n) {
    float4 v = *(float4*)(x + i);
    *(float4*)(y + i) = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
  } else
    for (; i < n; i++) y[i] = 2 * x[i];
}

void run(int n, const float* x, float* y) {
  t<<<(n + 1023) / 1024, 256>>>(n, x, y);
}
