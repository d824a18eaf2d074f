// Half of the roots are of negative numbers.
__global__ void roots(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = sqrtf(in[i] - 0.5f);
}