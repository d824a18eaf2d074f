// Each block counts many values in bins of its own, and then adds those to the real ones.
//
// launch: --block 256 --tile 1x4096

constexpr int BINS = 256;
constexpr int BLOCK = 256;
constexpr int TILE = 4096;

extern "C" __global__ void count(unsigned* bins, const int* values, int n) {
  __shared__ unsigned own[BINS];
  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK) own[bin] = 0;

  // No thread may count in a bin that another has yet to clear.
  __syncthreads();

  int first = blockIdx.x * TILE;
  for (int i = first + threadIdx.x; i < first + TILE && i < n; i += BLOCK)
    atomicAdd(&own[values[i]], 1u);

  // A bin is complete only when every warp has counted.
  __syncthreads();

  for (int bin = threadIdx.x; bin < BINS; bin += BLOCK) atomicAdd(&bins[bin], own[bin]);
}
