// The optimiser leaves these as eight accesses.
__device__ inline void copy_quad(float4& to, const float4& from) {
  float x = from.x, y = from.y, z = from.z, w = from.w;
  to.x = x, to.y = y, to.z = z, to.w = w;
}
