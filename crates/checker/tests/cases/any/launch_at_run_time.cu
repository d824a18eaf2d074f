__global__ void flip(float* dst, const float* src, int n) {
  int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
  dst[c * n + r] = src[r * n + c];
}
void go(float* d, const float* s, int n, int side) { flip<<<dim3(n / side, n / side), dim3(side, side)>>>(d, s, n); }
