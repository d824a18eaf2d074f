// A mask in constant memory holds zeros until `--constant` fills it.
__constant__ float MASK[3];

__global__ void weigh(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = MASK[i % 3] * in[i];
}