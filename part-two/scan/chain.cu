// Scan in one launch. Each block waits for the sum so far, adds its own, and passes it on.

#include "tile.cuh"

// What a block leaves for the next. All notes start as zeros.
struct Note {
  float sum;  // Of its tile and all those before.
  int is_ready;
};

// The sum of all the tiles before this one. One thread calls it.
__device__ float wait_for_sum(volatile Note* notes, int number, float own) {
  float before = 0;
  if (number > 0) {
    while (!notes[number - 1].is_ready) {}
    __threadfence();  // Read the sum only after the flag.
    before = notes[number - 1].sum;
  }

  notes[number].sum = before + own;
  __threadfence();  // Whoever sees the flag must see the sum too.
  notes[number].is_ready = true;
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
  if (threadIdx.x == 0) before = wait_for_sum(notes, number, tile.sum);

  // The other warps go on to read what the first one found.
  __syncthreads();
  store_scanned(out, n, number, tile, before);
}
