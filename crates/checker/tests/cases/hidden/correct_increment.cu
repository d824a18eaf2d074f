// A right kernel that works in place on a vector.
__global__ void inc(float* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] += 1;
}

void run(float* a, int n) {
  inc<<<(n + 255) / 256, 256>>>(a, n);
}
