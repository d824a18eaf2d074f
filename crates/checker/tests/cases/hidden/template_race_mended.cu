// `template_race.cu` without its fault.
__global__ void transpose(float* out, const float* in, int n) {
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  if (r < n && c < n) out[c * n + r] = in[r * n + c];
}

template <int T>
__global__ void tiled(float* out, const float* in, int n) {
  __shared__ float t[T][T];
  t[threadIdx.y][threadIdx.x] =
      in[(blockIdx.y * T + threadIdx.y) * n + blockIdx.x * T + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * T + threadIdx.y) * n + blockIdx.y * T + threadIdx.x] =
      t[threadIdx.x][threadIdx.y];
}

void run(float* out, const float* in, int n) {
  transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
  tiled<32><<<dim3(n / 32, n / 32), dim3(32, 32)>>>(out, in, n);
}
