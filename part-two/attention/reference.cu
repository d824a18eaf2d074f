// Attention for rows of 128 elements, with a warp for each query. It is plain and slow, and
// `episodes check` holds the other kernels to it.
// launch: --block 32x4 --tile 1x4

#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

constexpr int WIDTH = 128;
constexpr int OWN = WIDTH / 32;  // The columns that each lane has.

// A lane's part of one row, which it can load at once.
struct alignas(8) Part {
  bf16 cells[OWN];
};

__device__ Part part_of(const bf16* matrix, int row) {
  return reinterpret_cast<const Part*>(&matrix[row * WIDTH])[threadIdx.x];
}

extern "C" __global__ void attention(bf16* out, const bf16* q, const bf16* k, const bf16* v,
                                     int length) {
  int first = blockIdx.y * length;
  int query = first + blockIdx.x * blockDim.y + threadIdx.y;
  if (query >= first + length) return;

  float scale = rsqrtf(WIDTH);
  float own[OWN], sums[OWN] = {}, largest = -1e38f, total = 0;
  for (int i = 0; i < OWN; ++i) own[i] = float(part_of(q, query).cells[i]);
  for (int key = first; key < first + length; ++key) {
    Part of_key = part_of(k, key), of_value = part_of(v, key);
    float score = 0;
    for (int i = 0; i < OWN; ++i) score += own[i] * float(of_key.cells[i]);
    for (int apart = 16; apart > 0; apart /= 2) score += __shfl_xor_sync(~0u, score, apart);

    float new_largest = fmaxf(largest, score);
    float shrink = __expf((largest - new_largest) * scale);
    float weight = __expf((score - new_largest) * scale);
    for (int i = 0; i < OWN; ++i) sums[i] = sums[i] * shrink + weight * float(of_value.cells[i]);
    total = total * shrink + weight;
    largest = new_largest;
  }
  for (int i = 0; i < OWN; ++i) out[query * WIDTH + threadIdx.x * OWN + i] = bf16(sums[i] / total);
}
