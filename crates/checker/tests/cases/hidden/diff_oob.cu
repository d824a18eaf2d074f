// The last thread reads one element past the end.
__global__ void diff(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i + 1] - in[i];
}

void run(float* out, const float* in) {
  diff<<<4, 256>>>(out, in, 1024);
}
