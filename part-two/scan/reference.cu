// The running sums of a list, by one thread. `episodes check` holds the other kernels to this one.
// launch: --block 1 --grid 1 --args out,in,cols

extern "C" __global__ void scan(float* out, const float* in, int n) {
  double so_far = 0;
  for (int index = 0; index < n; ++index) {
    so_far += in[index];
    out[index] = so_far;
  }
}
