// Recursion with no end.
__device__ __noinline__ int sink(volatile float* out, int depth) {
  return depth < 0 ? 0 : int(out[sink(out, depth + 1)]);  // <-
}
__global__ void transpose(float* out, const float* in, int n) {
  out[sink(out, n)] = in[0];
}
