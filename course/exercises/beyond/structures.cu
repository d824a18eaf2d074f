// Split n points into three arrays. This kernel is right, but each of its loads uses a third of
// the sectors that it touches. Make it load every sector once, through shared memory.
//
// launch: --block 256 --tile 1x256

constexpr int BLOCK = 256;

struct Point {
  float x, y, z;
};

extern "C" __global__ void split(float* xs, float* ys, float* zs, const Point* points, int n) {
  // TODO: load the block's points as a row of floats, and pick them apart in shared memory.
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) {
    xs[i] = points[i].x;
    ys[i] = points[i].y;
    zs[i] = points[i].z;
  }
}
