// `relu_no_else.cu` without its fault.
// launch: --block 256 --tile 1x256
__global__ void relu(float* out, const float* in, int n) {
  int i = blockIdx.y * n + blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i] > 0 ? in[i] : 0;
}
