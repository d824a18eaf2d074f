// The tensor memory accelerator stores a tile of 2 x 4 in a matrix of 4 x 8.
#include <cudaTypedefs.h>

#include "show.h"

__global__ void store(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) int tile[8];
  for (int cell = 0; cell < 8; cell++) tile[cell] = (1 + cell / 4) * 8 + 4 + cell % 4;
  asm volatile(
      "fence.proxy.async.shared::cta;"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {4, 1}], [%1];"
      "cp.async.bulk.commit_group;"
      "cp.async.bulk.wait_group 0;" ::"l"(&map), "r"((unsigned)__cvta_generic_to_shared(tile))
      : "memory");
}

int main() {
  int *matrix, tile[8];
  cudaMalloc(&matrix, 4 * 8 * sizeof(int));
  PFN_cuTensorMapEncodeTiled_v12000 encode;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault);

  CUtensorMap map;
  auto describe = [&](cuuint64_t stride) {
    cuuint64_t sizes[] = {8, 4};
    cuuint32_t box[] = {4, 2}, steps[] = {1, 1};
    return encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, &stride, box, steps,
                  CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                  CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  printf("a stride of 30 bytes: %d\n", describe(30));
  describe(32);
  store<<<1, 1>>>(map);
  cudaMemcpy2D(tile, 16, matrix + 12, 32, 16, 2, cudaMemcpyDeviceToHost);
  print("tile", tile, 8);
}
