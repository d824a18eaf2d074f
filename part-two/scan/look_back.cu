// Do not wait for the sum so far. Look back at the tiles before, and add up their own sums.

#include "tile.cuh"

// What a note's sum is of. All notes start as zeros.
enum Covers { NOTHING_YET, OWN_TILE, ALL_SO_FAR };

// A sum and what it covers. They are in one word, so nobody can see one without the other.
using Note = unsigned long long;

__device__ Note note_of(Covers covers, float sum) {
  return Note(covers) << 32 | __float_as_uint(sum);
}
__device__ Covers covered_by(Note note) { return Covers(note >> 32); }
__device__ float sum_in(Note note) { return __uint_as_float(unsigned(note)); }

// The sum of all the tiles before this one. One warp calls it, and each lane reads one note.
__device__ float look_back(volatile Note* notes, int number, float own) {
  int lane = threadIdx.x;
  if (lane == 0) notes[number] = note_of(OWN_TILE, own);

  float before = 0;
  unsigned know_all = 0;
  for (int earlier = number - 1 - lane; know_all == 0; earlier -= LANES) {
    Note note = note_of(earlier < 0 ? ALL_SO_FAR : NOTHING_YET, 0);
    while (covered_by(note) == NOTHING_YET) note = notes[earlier];

    // The nearest note that covers all so far is the last one that counts.
    know_all = __ballot_sync(ALL_LANES, covered_by(note) == ALL_SO_FAR);
    bool counts = know_all == 0 || lane < __ffs(know_all);
    before += warp_sum(counts ? sum_in(note) : 0);
  }

  if (lane == 0) notes[number] = note_of(ALL_SO_FAR, before + own);
  return before;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    scan(float* out, const float* in, int n, int* tickets, Note* notes) {
  __shared__ int number;
  __shared__ float before;

  // Tiles go to blocks in the order in which those start. So a block that we wait for is running.
  if (threadIdx.x == 0) number = atomicAdd(tickets, 1);
  __syncthreads();

  Tile tile = load_tile(in, n, number);
  if (threadIdx.x < LANES) {
    float found = look_back(notes, number, tile.sum);
    if (threadIdx.x == 0) before = found;
  }

  // The other warps go on to read what the first one found.
  __syncthreads();
  store_scanned(out, n, number, tile, before);
}
