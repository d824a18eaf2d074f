// The instructions of TMA and of `wgmma`, which have no plain C++ names.
#pragma once

#include <cuda.h>
#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

// The columns of a box. TMA swizzles rows of at most 128 bytes.
constexpr int BOX = 64;

// These instructions take a place in shared memory as a 32-bit number.
__device__ inline unsigned in_shared(const void* place) { return __cvta_generic_to_shared(place); }

// An mbarrier opens when the threads and the bytes that it expects have arrived. Then it starts
// again, for the next lap.
using Mbarrier = unsigned long long;

__device__ inline void set_up(Mbarrier& barrier, int threads) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1; fence.proxy.async.shared::cta;"
               ::"r"(in_shared(&barrier)), "r"(threads) : "memory");
}

__device__ inline void arrive(Mbarrier& barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(in_shared(&barrier)) : "memory");
}

// Arrives, and tells it to wait for this many bytes too.
__device__ inline void expect_bytes(Mbarrier& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
               ::"r"(in_shared(&barrier)), "r"(bytes) : "memory");
}

// Waits until it has opened in this lap. The first lap is 0. It knows only odd laps from even.
__device__ inline void wait_for(Mbarrier& barrier, unsigned lap) {
  int is_open;
  do {
    asm volatile("{ .reg .pred open; mbarrier.try_wait.parity.shared.b64 open, [%1], %2;"
                 "  selp.b32 %0, 1, 0, open; }"
                 : "=r"(is_open) : "r"(in_shared(&barrier)), "r"(lap % 2) : "memory");
  } while (!is_open);
}

// Starts to copy the box whose corner is at `row` and `col`. Its bytes count towards `barrier`.
__device__ inline void load_box(void* box, const CUtensorMap& matrix, int row, int col,
                                Mbarrier& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {%2, %3}], [%4];"
               ::"r"(in_shared(box)), "l"(&matrix), "r"(col), "r"(row), "r"(in_shared(&barrier))
               : "memory");
}

// A descriptor tells `wgmma` where a factor lies in shared memory. It counts in 16 bytes.
using Descriptor = unsigned long long;

// A factor that starts at `corner`, in a box that TMA has swizzled. If it is wider than one box,
// the next starts `box_bytes` further on.
__device__ inline Descriptor describe(const bf16* corner, int box_bytes = 0) {
  Descriptor start = in_shared(corner) / 16, to_next_box = box_bytes / 16;
  Descriptor to_next_8_rows = 8 * BOX * sizeof(bf16) / 16, swizzle_of_128_bytes = 1;
  return start | to_next_box << 16 | to_next_8_rows << 32 | swizzle_of_128_bytes << 62;
}

// One thread's share of 64 rows of sums. Each warp of the warpgroup holds 16 of the rows.
template <int COLS>
struct Sums {
  static constexpr int COUNT = 64 * COLS / 128;
  float cells[COUNT];

  // Where one of them lies in the warp's rows. A thread has a pair in every 8 x 8 cells.
  __device__ static int row(int cell) { return cell / 2 % 2 * 8 + threadIdx.x % 32 / 4; }
  __device__ static int col(int cell) { return cell / 4 * 8 + threadIdx.x % 4 * 2 + cell % 2; }

  // The compiler does not know that `wgmma` goes on working. It moves no use of a sum past this.
  __device__ void pin() {
#pragma unroll
    for (int cell = 0; cell < COUNT; ++cell) asm volatile("" : "+f"(cells[cell]) :: "memory");
  }
};

// Hands the sums over to the tensor cores.
template <int COLS>
__device__ inline void begin_products(Sums<COLS>& sums) {
  sums.pin();
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

// Waits for every product that was started, and takes the sums back.
template <int COLS>
__device__ inline void wait_for_products(Sums<COLS>& sums) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  sums.pin();
}

// A `wgmma` names each of its sums.
#define SUMS_4(i) "+f"(cells[i]), "+f"(cells[i + 1]), "+f"(cells[i + 2]), "+f"(cells[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define FIRST_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, " \
  "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, " \
  "%38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, " \
  "%56, %57, %58, %59, %60, %61, %62, %63"
#define NEXT_64 \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, " \
  "%82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, " \
  "%100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, " \
  "%115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// Starts sums += a * b, where a is 64 x 16 and b is 16 x 256.
__device__ inline void start_product(Sums<256>& sums, Descriptor a, Descriptor b) {
  float* cells = sums.cells;
  asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16"
               " {" FIRST_64 ", " NEXT_64 "}, %128, %129, 1, 1, 1, 0, 1;"
               : SUMS_64(0), SUMS_64(64) : "l"(a), "l"(b) : "memory");
}

// The same with 128 columns, where a comes from four registers of each thread.
__device__ inline void start_product(Sums<128>& sums, const unsigned* a, Descriptor b) {
  float* cells = sums.cells;
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16"
               " {" FIRST_64 "}, {%64, %65, %66, %67}, %68, 1, 1, 1, 1;"
               : SUMS_64(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b) : "memory");
}

// Starts sums += a * the transpose of b, where a is 64 x 16 and b is 128 x 16.
__device__ inline void start_product_with_transpose(Sums<128>& sums, Descriptor a, Descriptor b) {
  float* cells = sums.cells;
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16"
               " {" FIRST_64 "}, %64, %65, 1, 1, 1, 0, 0;"
               : SUMS_64(0) : "l"(a), "l"(b) : "memory");
}

// Rounds two floats to bfloat16, and packs them into one register.
__device__ inline unsigned round_pair(float first, float second) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// Sums that are rounded to be the left factor of another product. No element changes its lane.
template <int COLS>
struct Factor {
  unsigned pairs[COLS / 4];

  __device__ Factor(const Sums<COLS>& sums) {
#pragma unroll
    for (int pair = 0; pair < COLS / 4; ++pair) {
      pairs[pair] = round_pair(sums.cells[2 * pair], sums.cells[2 * pair + 1]);
      asm volatile("" : "+r"(pairs[pair]) :: "memory");
    }
  }

  // The four registers of the 16 columns from `col` on.
  __device__ const unsigned* at(int col) const { return &pairs[col / 4]; }
};

// Stores the warp's 16 rows of sums at `corner`, in a matrix that is n wide.
template <int COLS>
__device__ inline void store_sums(bf16* corner, int n, const Sums<COLS>& sums) {
#pragma unroll
  for (int cell = 0; cell < sums.COUNT; cell += 2)
    *reinterpret_cast<unsigned*>(&corner[sums.row(cell) * n + sums.col(cell)]) =
        round_pair(sums.cells[cell], sums.cells[cell + 1]);
}
