#include "quad.cuh"
// Reverses 32 quads.
extern "C" __global__ __launch_bounds__(64) void k(float4* __restrict__ out,
                                                   const float4* __restrict__ in) {
  __shared__ float4 tile[32];
  copy_quad(tile[threadIdx.x], in[threadIdx.x]);
  __syncthreads();
  copy_quad(out[threadIdx.x], tile[31 - threadIdx.x]);
}
