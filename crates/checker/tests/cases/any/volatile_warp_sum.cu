// The sum of 32 floats, by a warp that is taken to run in step. Older books teach this.
__global__ void sum(float* out, const float* in) {
  __shared__ float cells[32];
  int lane = threadIdx.x;
  cells[lane] = in[lane];
  __syncwarp();
  volatile float* sums = cells;
  if (lane < 16) {
    sums[lane] += sums[lane + 16];
    sums[lane] += sums[lane + 8];
    sums[lane] += sums[lane + 4];
    sums[lane] += sums[lane + 2];
    sums[lane] += sums[lane + 1];
  }
  if (lane == 0) *out = sums[0];
}
