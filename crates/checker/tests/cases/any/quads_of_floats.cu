// The pointers are to quads, but the matrix is one of floats.
// launch: --block 8x8 --tile 32x32
__global__ void flip(float4* out, const float4* in, int n) {
  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, w = n / 4;
  float4 a = in[4 * y * w + x], b = in[(4 * y + 1) * w + x], c = in[(4 * y + 2) * w + x], d = in[(4 * y + 3) * w + x];
  out[4 * x * w + y] = make_float4(a.x, b.x, c.x, d.x);
  out[(4 * x + 1) * w + y] = make_float4(a.y, b.y, c.y, d.y);
  out[(4 * x + 2) * w + y] = make_float4(a.z, b.z, c.z, d.z);
  out[(4 * x + 3) * w + y] = make_float4(a.w, b.w, c.w, d.w);
}
