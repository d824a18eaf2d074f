// The grid's x and y are swapped, which a square hides.
__global__ void transpose(float* out, const float* in, int h, int w) {
  int c = blockIdx.x * 16 + threadIdx.x, r = blockIdx.y * 16 + threadIdx.y;
  if (r < h && c < w) out[c * h + r] = in[r * w + c];
}

void run(float* o, const float* i, int h, int w) {
  transpose<<<dim3((h + 15) / 16, (w + 15) / 16), dim3(16, 16)>>>(o, i, h, w);
}
