// The reference for `tiny_values.cu`.
// launch: --block 256 --tile 1x256
__global__ void norm(float* out, const float* in, int n) {
  int i = blockIdx.y * n + blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i] / (n * n);
}
