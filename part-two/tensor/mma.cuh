// The instructions of the tensor cores, which have no plain C++ names. A whole warp runs each.
#pragma once

#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

// One lane's share of 16 x 16 elements: 8 of them, two to a register.
struct Fragment {
  unsigned pairs[4];
};

// One lane's share of 16 x 16 sums.
struct Sums {
  float cells[8];
};

// Loads a fragment from shared memory. Each lane points at 8 elements of it: lanes 0 to 15 at the
// left halves of its 16 rows, and the others at the right halves.
__device__ inline Fragment load_matrix(const void* piece) {
  unsigned r[4], address = __cvta_generic_to_shared(piece);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address) : "memory");
  return {r[0], r[1], r[2], r[3]};
}

// The same, but it deals out columns in place of rows. That is how `mma` wants its second factor.
__device__ inline Fragment load_matrix_transposed(const void* piece) {
  unsigned r[4], address = __cvta_generic_to_shared(piece);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address) : "memory");
  return {r[0], r[1], r[2], r[3]};
}

// sums += a * b. One instruction makes 8 columns, so this takes two.
__device__ inline void mma(Sums& sums, const Fragment& a, const Fragment& b) {
  for (int half = 0; half < 2; ++half) {
    float* cells = &sums.cells[4 * half];
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(cells[0]), "+f"(cells[1]), "+f"(cells[2]), "+f"(cells[3])
        : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]),
          "r"(b.pairs[2 * half]), "r"(b.pairs[2 * half + 1]));
  }
}

// Rounds two floats to bfloat16, and packs them into one register.
__device__ inline unsigned round_pair(float first, float second) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// Stores the sums at `corner`, in a matrix that is n wide. A lane has a pair in each quarter.
__device__ inline void store_sums(bf16* corner, int n, const Sums& sums) {
  int lane = threadIdx.x % 32;
  for (int quarter = 0; quarter < 4; ++quarter) {
    int row = quarter % 2 * 8 + lane / 4;
    int col = quarter / 2 * 8 + lane % 4 * 2;
    *reinterpret_cast<unsigned*>(&corner[row * n + col]) =
        round_pair(sums.cells[2 * quarter], sums.cells[2 * quarter + 1]);
  }
}
