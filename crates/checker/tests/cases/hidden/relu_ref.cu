// The reference for a ReLU on integers.
// launch: --block 256 --tile 1x256
__global__ void relu(int* out, const int* in, int n) {
  int i = blockIdx.y * n + blockIdx.x * 256 + threadIdx.x;
  out[i] = max(in[i], 0);
}
