// The softmax of each row, with a thread for each. `episodes check` holds the others to this one.
// launch: --block 32 --grid (rows+31)/32 --args out,in,rows,cols

extern "C" __global__ void softmax(float* out, const float* in, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  in += row * cols;
  out += row * cols;

  float largest = in[0];
  for (int col = 0; col < cols; ++col) largest = fmaxf(largest, in[col]);
  double sum = 0;
  for (int col = 0; col < cols; ++col) sum += expf(in[col] - largest);
  for (int col = 0; col < cols; ++col) out[col] = expf(in[col] - largest) / float(sum);
}
