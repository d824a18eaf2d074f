// `product_stride.cu` without its fault.
__global__ void mm(const float* A, const float* B, float* C, int M, int N, int K) {
  int c = blockIdx.x * 16 + threadIdx.x, r = blockIdx.y * 16 + threadIdx.y;
  if (r < M && c < N) {
    float s = 0;
    for (int k = 0; k < K; k++) s += A[r * K + k] * B[k * N + c];
    C[r * N + c] = s;
  }
}

void run(const float* A, const float* B, float* C, int M, int N, int K) {
  mm<<<dim3((N + 15) / 16, (M + 15) / 16), dim3(16, 16)>>>(A, B, C, M, N, K);
}
