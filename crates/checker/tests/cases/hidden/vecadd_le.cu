// The guard lets element n through.
__global__ void add(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) c[i] = a[i] + b[i];
}

void run(const float* a, const float* b, float* c) {
  add<<<(1000 + 255) / 256, 256>>>(a, b, c, 1000);
}
