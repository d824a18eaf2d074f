// The sum of a list, by one thread. `episodes check` holds the other kernels to this one.
// launch: --block 1 --grid 1

extern "C" __global__ void sum(float* total, const float* in, int n) {
  double so_far = 0;
  for (int index = 0; index < n; ++index) so_far += in[index];
  *total = so_far;
}
