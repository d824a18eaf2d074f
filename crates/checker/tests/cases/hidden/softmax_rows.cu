// The reference for a softmax, with a thread for each row.
// launch: --block 1 --grid 2
__global__ void softmax_ref(float* out, const float* in, int rows, int cols) {
  int r = blockIdx.x;
  if (r >= rows) return;
  float m = -1e30f;
  for (int c = 0; c < cols; c++) m = fmaxf(m, in[r * cols + c]);
  float s = 0;
  for (int c = 0; c < cols; c++) s += expf(in[r * cols + c] - m);
  for (int c = 0; c < cols; c++) out[r * cols + c] = expf(in[r * cols + c] - m) / s;
}
