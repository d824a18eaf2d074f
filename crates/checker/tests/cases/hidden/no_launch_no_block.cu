// The file has no launch, and the index forgets `blockIdx`.
__global__ void saxpy(int n, const float* x, float* y) {
  int i = threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
