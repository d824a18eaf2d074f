// Set out[i] to the largest of in[0] to in[i], in one pass. Each block is one warp, and looks back.
// This kernel may pass many tests on a card, but it has races. Mend it, and keep it to one pass.
// `memory` starts as zeros, and has four words for every 256 floats, and eight more.
//
// launch: --block 32 --tile 1x1024

#include <float.h>

constexpr int LANES = 32;
constexpr int PASSES = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// What a block leaves for the later ones. All notes start as zeros.
enum Ready { NOTHING_YET, OWN_TILE, ALL_SO_FAR };
struct Note {
  int ready;
  float of_own_tile;
  float of_all_so_far;
};

// The largest `own` of this lane and all the lanes before it.
__device__ float warp_scan(float own) {
  for (int apart = 1; apart < LANES; apart *= 2) {
    own = fmaxf(own, __shfl_up_sync(ALL_LANES, own, apart));
  }
  return own;
}

// The largest value in all the tiles before this one. One thread calls it.
__device__ float look_back(volatile Note* notes, int number, float own) {
  // TODO: make sure that whoever sees `ready` also sees the value that it announces.
  notes[number].of_own_tile = own;
  notes[number].ready = OWN_TILE;

  float before = -FLT_MAX;
  int ready = OWN_TILE;
  for (int earlier = number - 1; earlier >= 0 && ready == OWN_TILE; --earlier) {
    do {
      ready = notes[earlier].ready;
    } while (ready == NOTHING_YET);
    if (ready == OWN_TILE) before = fmaxf(before, notes[earlier].of_own_tile);
    if (ready == ALL_SO_FAR) before = fmaxf(before, notes[earlier].of_all_so_far);
  }

  notes[number].of_all_so_far = fmaxf(before, own);
  notes[number].ready = ALL_SO_FAR;
  return before;
}

extern "C" __global__ void running_max(float* out, const float* in, int n, int* memory) {
  int lane = threadIdx.x;
  int number = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(memory, 1) : 0, 0);
  Note* notes = reinterpret_cast<Note*>(memory + 2);
  int first = number * PASSES * LANES + lane;

  float kept[PASSES];
  float own = -FLT_MAX;
#pragma unroll
  for (int pass = 0; pass < PASSES; ++pass) {
    kept[pass] = first + pass * LANES < n ? in[first + pass * LANES] : -FLT_MAX;
    own = fmaxf(own, kept[pass]);
  }
  own = warp_scan(own);

  // The last lane has the largest value of the tile.
  float so_far = lane == LANES - 1 ? look_back(notes, number, own) : 0;
#pragma unroll
  for (int pass = 0; pass < PASSES; ++pass) {
    so_far = fmaxf(__shfl_sync(ALL_LANES, so_far, LANES - 1), warp_scan(kept[pass]));
    if (first + pass * LANES < n) out[first + pass * LANES] = so_far;
  }
}
