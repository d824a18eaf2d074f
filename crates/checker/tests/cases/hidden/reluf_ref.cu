// The reference for a ReLU on floats.
// launch: --block 256 --tile 1x256
__global__ void relu(float* out, const float* in, int n) {
  int i = blockIdx.y * n + blockIdx.x * 256 + threadIdx.x;
  out[i] = fmaxf(in[i], 0);
}
