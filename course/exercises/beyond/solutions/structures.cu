// Load the block's points as one row of floats, and pick them apart in shared memory.
//
// launch: --block 256 --tile 1x256

constexpr int BLOCK = 256;
constexpr int FIELDS = 3;

struct Point {
  float x, y, z;
};

extern "C" __global__ void split(float* xs, float* ys, float* zs, const Point* points, int n) {
  __shared__ float tile[BLOCK * FIELDS];
  const float* floats = reinterpret_cast<const float*>(points);
  int first = blockIdx.x * BLOCK;

  for (int pass = 0; pass < FIELDS; ++pass) {
    int k = pass * BLOCK + threadIdx.x;
    tile[k] = first * FIELDS + k < n * FIELDS ? floats[first * FIELDS + k] : 0;
  }

  // Each thread goes on to read floats that other warps wrote.
  __syncthreads();

  // A stride of 3 words shares no factor with the 32 banks, so it has no conflict.
  int i = first + threadIdx.x;
  if (i < n) {
    xs[i] = tile[threadIdx.x * FIELDS];
    ys[i] = tile[threadIdx.x * FIELDS + 1];
    zs[i] = tile[threadIdx.x * FIELDS + 2];
  }
}
