// How many values of the list lie below each of four keys.
//
// launch: --block 4 --grid 1

extern "C" __global__ void rank(int* out, const float* list, const float* keys, int n) {
  float key = keys[threadIdx.x];
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (list[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[threadIdx.x] = low;
}
