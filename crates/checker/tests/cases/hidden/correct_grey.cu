// A right kernel, whose input has three bytes for each cell.
__global__ void grey(unsigned char* out, const unsigned char* rgb, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) {
    int i = y * width + x;
    out[i] = (rgb[3 * i] + rgb[3 * i + 1] + rgb[3 * i + 2]) / 3;
  }
}

void run(unsigned char* out, const unsigned char* rgb, int w, int h) {
  grey<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(out, rgb, w, h);
}
