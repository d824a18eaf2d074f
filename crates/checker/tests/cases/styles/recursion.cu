// Recursion whose depth differs between lanes.
__device__ __noinline__ int rebuild(int value) {
  return value < 2 ? value : rebuild(value / 2) + rebuild(value - value / 2);
}
__global__ void transpose(float* out, const float* in, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  int y = blockIdx.y * 8 + threadIdx.y;
  out[rebuild(x) * n + y] = in[y * n + x];
}
