// Every lane adds up all 256 values in turn. With many blocks that is fast, but it is not parallel.
//
// launch: --block 32 --tile 1x256

extern "C" __global__ void scan(int* out, const int* in, int n) {
  int sum = 0;
  for (int pass = 0; pass < 8; ++pass) {
    int i = blockIdx.x * 256 + pass * 32 + threadIdx.x;
    int value = i < n ? in[i] : 0, own = 0;
    for (int lane = 0; lane < 32; ++lane) {
      sum += __shfl_sync(~0u, value, lane);
      own = lane == threadIdx.x ? sum : own;
    }
    if (i < n) out[i] = own;
  }
}
