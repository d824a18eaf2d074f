// The reference for a maximum.
// launch: --block 1 --grid 1
__global__ void mx(float* out, const float* in, int n) {
  float s = in[0];
  for (int i = 1; i < n; i++) s = fmaxf(s, in[i]);
  *out = s;
}
