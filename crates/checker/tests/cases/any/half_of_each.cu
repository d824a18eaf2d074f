__global__ void flip(float2* out, const float2* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  out[x * n + y] = make_float2(in[y * n + x].x, in[y * n + x].x);
}
