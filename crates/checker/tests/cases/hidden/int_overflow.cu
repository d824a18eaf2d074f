// An `int` overflows at the host's size.
__global__ void transpose(float* out, const float* in, size_t n) {
  int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 32 + threadIdx.y;
  int from = r * n + c, to = c * n + r;
  if (r < n && c < n) out[to] = in[from];
}

void run(float* out, const float* in) {
  transpose<<<dim3(2048, 2048), dim3(32, 32)>>>(out, in, 65536);
}
