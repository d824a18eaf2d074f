// A barrier through cooperative groups, in a file with the usual headers.
#include <cooperative_groups.h>
#include <stdint.h>
#include <iostream>
#include "device_launch_parameters.h"
using namespace std;
namespace cg = cooperative_groups;
__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32, left = blockIdx.x * 32, col = threadIdx.x;
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][col] = in[(top + row) * n + left + col];
  cg::sync(cg::this_thread_block());
  for (int row = threadIdx.y; row < 32; row += 8) out[(left + row) * n + top + col] = tile[col][row];
}
