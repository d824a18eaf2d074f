#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <type_traits>
namespace cg = cooperative_groups;
__global__ void flip(float* out, const float* in, int n) {
  static_assert(std::is_same_v<decltype(n), int>, "n is an int");
  __shared__ float t[32][33];
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int x = warp.thread_rank(), y = warp.meta_group_rank();
  __pipeline_memcpy_async(&t[y][x], &in[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + x], 4);
  __pipeline_commit();
#ifndef IMPATIENT
  __pipeline_wait_prior(0);
#endif
  cg::this_thread_block().sync();
  out[(blockIdx.x * 32 + y) * n + blockIdx.y * 32 + x] = warp.shfl_xor(t[x ^ 1][y], 1);
}
