// Float arithmetic that changes nothing.
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  float one = n / float(n), value = in[y * n + x];
  out[int(floorf(x + 0.5f)) * n + y] = fmaxf(float(double(value) * one), fmaf(value, one, 0.0f));
}
