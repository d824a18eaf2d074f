// launch: --block 256 --tile 1x256

__constant__ float MASK[3];

extern "C" __global__ void smooth(float* out, const float* in, int n) {
  int i = blockIdx.x * 256 + threadIdx.x % 32 * 8 + threadIdx.x / 32;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 3; ++k) sum += MASK[k] * in[i + k];
  out[i] = sum;
}
