// More of cooperative_groups.h: groups of any size, and the grid.
#pragma once
#include "groups.cuh"

namespace cooperative_groups {
// A block or a tile, for a function that takes either.
struct thread_group {
  EPISODES_INLINE thread_group(thread_block) : tile_size(0) {}
  template <unsigned Size> EPISODES_INLINE thread_group(thread_block_tile<Size>) : tile_size(Size) {}
  EPISODES_INLINE explicit thread_group(unsigned tile_size) : tile_size(tile_size) {}

  EPISODES_INLINE unsigned size() const { return tile_size ? tile_size : thread_block::size(); }
  EPISODES_INLINE unsigned num_threads() const { return size(); }
  EPISODES_INLINE unsigned thread_rank() const { return thread_block::thread_rank() % size(); }
  EPISODES_INLINE void sync() const {
    unsigned first_lane = (thread_block::thread_rank() - thread_rank()) % 32;
    if (tile_size) __syncwarp((0xffffffffu >> (32 - tile_size)) << first_lane);
    else __syncthreads();
  }

 private:
  unsigned tile_size;
};

EPISODES_INLINE thread_group tiled_partition(thread_group, unsigned size) { return thread_group(size); }
EPISODES_INLINE void sync(const thread_group& group) { group.sync(); }

// The grid can be counted. To wait for it takes a cooperative launch, which `episodes exec` makes.
struct grid_group {
  EPISODES_INLINE static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  EPISODES_INLINE static unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  EPISODES_INLINE static unsigned long long size() { return num_blocks() * thread_block::size(); }
  EPISODES_INLINE static unsigned long long num_threads() { return size(); }
  EPISODES_INLINE static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
};

EPISODES_INLINE grid_group this_grid() { return {}; }
}
