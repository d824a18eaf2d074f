// How many values of the list lie below each of four keys.
//
// launch: --block 4 --grid 1

extern "C" __global__ void rank(int* out, const float* list, const float* keys, int n) {
  float key = keys[threadIdx.x];
  int below = 0;
  for (int i = 0; i < n; ++i) below += list[i] < key;
  out[threadIdx.x] = below;
}
