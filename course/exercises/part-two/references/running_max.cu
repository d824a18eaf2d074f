// The running maximum, by one thread.
//
// launch: --block 1 --grid 1

extern "C" __global__ void running_max(float* out, const float* in, int n, int* memory) {
  float so_far = in[0];
  for (int index = 0; index < n; ++index) {
    so_far = fmaxf(so_far, in[index]);
    out[index] = so_far;
  }
}
