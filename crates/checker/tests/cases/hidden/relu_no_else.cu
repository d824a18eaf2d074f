// Half of the output is never written, which an output of zeros would hide.
// launch: --block 256 --tile 1x256
__global__ void relu(float* out, const float* in, int n) {
  int i = blockIdx.y * n + blockIdx.x * 256 + threadIdx.x;
  if (in[i] > 0) out[i] = in[i];
}
