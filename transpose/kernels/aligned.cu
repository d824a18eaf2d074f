// Every row starts and ends on a vector's boundary: a tile goes in as it lies and comes out turned.

#include "aligned_tile.cuh"
#include "rows.cuh"

template <typename T, int THREADS, int ROWS, int COLS, typename AnyJob>
__device__ void aligned(T* out, const T* in, const AnyJob& job) {
  __shared__ AlignedTile<T, THREADS, ROWS, COLS> staged;
  Tile tile = find_tile(job);
  auto starts = find_rows<THREADS, ROWS, COLS>(job, tile);

  if (job.shares_lines)
    staged.template fill<TWO_LINES>(in, starts.in, tile.rows, tile.cols);
  else
    staged.template fill<ONE_LINE>(in, starts.in, tile.rows, tile.cols);
  __syncthreads();  // a thread drains what others filled
  staged.drain(out, starts.out, tile.rows, tile.cols);
}

// name, kernel, job, element, threads, registers, rows, columns
ENTRY(aligned_1, aligned, Job, u8, 512, 32, 128, 256)
ENTRY(aligned_2, aligned, Job, u16, 1024, 32, 128, 128)
ENTRY(aligned_4, aligned, Job, u32, 1024, 32, 128, 64)
ENTRY(aligned_8, aligned, Job, u64, 512, 32, 32, 64)
ENTRY(aligned_16, aligned, Job, uint4, 512, 32, 32, 32)

ENTRY(aligned_cached_1, aligned, Job, u8, 256, 64, 128, 256)
ENTRY(aligned_cached_2, aligned, Job, u16, 256, 32, 64, 128)
ENTRY(aligned_cached_4, aligned, Job, u32, 256, 32, 64, 64)
ENTRY(aligned_cached_8, aligned, Job, u64, 256, 32, 32, 64)
ENTRY(aligned_cached_16, aligned, Job, uint4, 256, 32, 32, 32)

ENTRY(aligned_fine_1, aligned, Job, u8, 256, 32, 128, 128)
ENTRY(aligned_fine_2, aligned, Job, u16, 256, 32, 64, 64)
ENTRY(aligned_fine_4, aligned, Job, u32, 256, 32, 32, 64)
ENTRY(aligned_fine_8, aligned, Job, u64, 256, 32, 32, 32)
ENTRY(aligned_fine_16, aligned, Job, uint4, 256, 32, 16, 16)

ENTRY(folded_aligned_1, aligned, FoldedJob, u8, 512, 32, 128, 256)
ENTRY(folded_aligned_2, aligned, FoldedJob, u16, 512, 40, 128, 128)
ENTRY(folded_aligned_4, aligned, FoldedJob, u32, 512, 32, 64, 64)
ENTRY(folded_aligned_8, aligned, FoldedJob, u64, 512, 32, 32, 64)
ENTRY(folded_aligned_16, aligned, FoldedJob, uint4, 512, 32, 32, 32)
