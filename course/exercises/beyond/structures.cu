// Split n points into three arrays. Each thread takes a run of neighbouring points, as a thread on
// a CPU would. That is right, but it puts a warp's lanes far apart. Make it as fast as a copy.
//
// launch: --block 256 --tile 1x4096

constexpr int BLOCK = 256;
constexpr int RUN = 16;

struct Point {
  float x, y, z;
};

extern "C" __global__ void split(float* xs, float* ys, float* zs, const Point* points, int n) {
  // TODO: give neighbouring lanes neighbouring points. Keep `--tile` at a block's points.
  int first = (blockIdx.x * BLOCK + threadIdx.x) * RUN;
  for (int i = first; i < first + RUN && i < n; ++i) {
    xs[i] = points[i].x;
    ys[i] = points[i].y;
    zs[i] = points[i].z;
  }
}
