// Cache hints on 4- and 8-byte accesses.
__global__ void transpose(float* __restrict__ out, const float* __restrict__ in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x * 2, y = blockIdx.y * 32 + threadIdx.y * 2;
  float2 upper = __ldg(reinterpret_cast<const float2*>(&in[y * n + x]));
  float lower_left = __ldcs(&in[(y + 1) * n + x]), lower_right = __ldcg(&in[(y + 1) * n + x + 1]);
  __stcs(reinterpret_cast<float2*>(&out[x * n + y]), make_float2(upper.x, lower_left));
  __stwt(reinterpret_cast<float2*>(&out[(x + 1) * n + y]), make_float2(upper.y, lower_right));
}
