// Any permutation at all. A block copies a box (see box.cuh) to shared memory run by run, and then
// gathers each vector of the output from there, element by element.
//
// To work out where an element lies takes far more instructions than to move it. But all boxes
// have the same shape, so the answer is the same for each. So a block takes several boxes, and
// each thread keeps the places of its elements in registers.
//
// V is the number of elements in a vector. A thread handles LOADS vectors of each box on the way in
// and LOADS on the way out: in turn `turn`, the vector number `turn * THREADS + threadIdx.x`.

#include "async_copy.cuh"
#include "box.cuh"
#include "edges.cuh"

constexpr int MOST_BOXES_PER_BLOCK = 8;

// A thread's vectors in one of the buffers. They are the same for every box.
template <typename T, int THREADS, int LOADS>
struct Share {
  i64 offsets[LOADS];  // from the box's corner to an element in the vector

  __device__ static int vector(int turn) { return turn * THREADS + threadIdx.x; }

  // That element's place in its run.
  __device__ static int along(const Runs& runs, int turn) {
    return vector(turn) % runs.vectors_per_run * PER_VECTOR<T>;
  }

  __device__ Share(const Runs& runs) {
    int numbers[LOADS];
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) numbers[turn] = vector(turn) / runs.vectors_per_run;
    runs.starts.unfold(numbers, offsets);
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) offsets[turn] += along(runs, turn);
  }
};

// Two things spread a warp's gathers over the banks. The host tries them out, and picks the best.
//
// One is a swizzle, as in episode 06. It shuffles the 8 vectors of each 128-byte line of shared
// memory, by three higher bits of the place.
__device__ inline u32 swizzled(const BoxJob& job, u32 byte) {
  return byte ^ (byte >> job.swizzle_shift & 0x70);
}

// The other is to stagger the lanes: see `unstaggered` in vector.cuh.
template <typename T>
__device__ u32 stagger(const BoxJob& job) {
  return job.staggers ? threadIdx.x / 8 % Vector<T>::WORDS : 0;
}

// The places in shared memory, in bytes, of the V elements of one vector of the output.
// Two share a register.
template <typename T>
struct Places {
  u32 pairs[(PER_VECTOR<T> + 1) / 2];

  __device__ u32 operator[](int index) const {
    return index % 2 == 0 ? pairs[index / 2] & 0xffff : pairs[index / 2] >> 16;
  }
};

// Finds the places of V cells from `first` on. Cells are numbered in the order of the output.
//
// From one cell to the next, the place moves by `job.step`. Whenever an axis comes to its end, it
// also jumps. To transpose 2 x 3 bytes, the cells 0 1 2 3 4 5 come from the places 0 3 1 4 2 5.
// The step is 3, and after every 2 cells there is a jump of -5: place = 3 * cell - 5 * (cell / 2).
//
// Each run was copied in whole vectors, so it lies up to 15 bytes to the right of its proper place.
// That shift is the run's address modulo 16, which is a sum of the same kind. The top 4 bits of the
// step and of each jump hold its terms, so one sum works out both.
template <typename T>
__device__ Places<T> find_places(const BoxJob& job, int first, u32 corner_shift) {
  constexpr int V = PER_VECTOR<T>;
  constexpr int SHIFT_BIT = 28;
  u32 cells[V], sums[V];
#pragma unroll
  for (int index = 0; index < V; index++) {
    u32 cell = first + (index ^ stagger<T>(job) * PER_WORD<T>);
    cells[index] = min(cell, job.cells - 1);  // what hangs over the box's ends is never stored
    sums[index] = cells[index] * job.step + (corner_shift << SHIFT_BIT);
  }
#pragma unroll 1
  for (int jump = 0; jump < job.jump_count; jump++) {
#pragma unroll
    for (int index = 0; index < V; index++)
      sums[index] += __umulhi(cells[index], job.jumps[jump].reciprocal) * job.jumps[jump].distance;
  }
  Places<T> places = {};
#pragma unroll
  for (int index = 0; index < V; index++) {
    u32 place = sums[index] % (1 << SHIFT_BIT) + (sums[index] >> SHIFT_BIT);
    places.pairs[index / 2] += swizzled(job, place) << index % 2 * 16;
  }
  return places;
}

template <typename T>
__device__ Vector<T> gather(const uint4* staged, Places<T> places, u32 stagger) {
  const u8* bytes = reinterpret_cast<const u8*>(staged);
  Word<T> elements[PER_VECTOR<T>];
#pragma unroll
  for (int index = 0; index < PER_VECTOR<T>; index++)
    elements[index] = *reinterpret_cast<const T*>(bytes + places[index]);
  return unstaggered(pack<T>(elements), stagger);
}

extern __shared__ uint4 stages[];

template <typename T, int THREADS, int LOADS>
__device__ void packed(T* out, const T* in, const BoxJob& job) {
  constexpr int V = PER_VECTOR<T>;
  using Mine = Share<T, THREADS, LOADS>;
  // There are two stages: one is being filled while the other is drained.
  auto stage = [](int box) { return stages + box % 2 * (THREADS * LOADS); };

  // Neighbouring blocks take neighbouring boxes. With 3 abreast and 2 boxes to a block, blocks
  // 0, 1 and 2 take the boxes 0 and 3, 1 and 4, 2 and 5. Block 3 then takes 6 and 9.
  __shared__ Offsets corners[MOST_BOXES_PER_BLOCK];
  int abreast = job.blocks_abreast.value;
  int first_box = blockIdx.x / job.blocks_abreast * abreast * job.boxes_per_block +
                  blockIdx.x % job.blocks_abreast;
  if (first_box >= job.boxes) return;
  int boxes = min((job.boxes - first_box + abreast - 1) / job.blocks_abreast, job.boxes_per_block);
  if (threadIdx.x < boxes) corners[threadIdx.x] = job.corner(first_box + threadIdx.x * abreast);
  Mine loads(job.in);
  __syncthreads();  // every thread reads the corners

  auto start_filling = [&](int box) {
    const T* corner = in + corners[box].in;
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      if (Mine::vector(turn) >= job.in.vectors) break;
      const T* from = vector_of(corner + loads.offsets[turn]);
      uint4* to = stage(box) + swizzled(job, Mine::vector(turn) * VECTOR_BYTES) / VECTOR_BYTES;
      if (V == 1 || is_inside(from, in, job.in_extent))
        start_copy<ONE_LINE>(to, from);
      else
        *to = load_part(from, in, job.in_extent).bits;
    }
  };
  start_filling(0);

  Mine stores(job.out);
  Places<T> places[LOADS];
  int firsts[LOADS];      // where in its run each vector starts; below 0 if it hangs over
  int known_shifts = -1;  // the alignment of the box for which both were found
#pragma unroll 1
  for (int box = 0; box < boxes; box++) {
    T* corner = out + corners[box].out;
    // The places change only if this box starts at another point within a vector than the last.
    int in_shift = misalignment(in, corners[box].in, V);
    int shifts = in_shift * V + misalignment(corner, 0, V);
    if (shifts != known_shifts) {
      known_shifts = shifts;
#pragma unroll
      for (int turn = 0; turn < LOADS; turn++) {
        firsts[turn] = Mine::along(job.out, turn) - misalignment(corner, stores.offsets[turn], V);
        int run = Mine::vector(turn) / job.out.vectors_per_run;
        int first_cell = run * job.out.length + firsts[turn];
        places[turn] = find_places<T>(job, first_cell, in_shift * sizeof(T));
      }
    }

    wait_for_copies();
    __syncthreads();  // this box has arrived, and no thread still reads the box before it
    if (box + 1 < boxes) start_filling(box + 1);
#pragma unroll
    for (int turn = 0; turn < LOADS; turn++) {
      if (Mine::vector(turn) >= job.out.vectors) break;
      T* to = const_cast<T*>(vector_of(corner + stores.offsets[turn]));
      Vector<T> vector = gather(stage(box), places[turn], stagger<T>(job));
      store_within(to, 0, -firsts[turn], job.out.length - firsts[turn], vector);
    }
  }
}

// name, kernel, job, element, threads, registers, vectors a thread
ENTRY(packed_1, packed, BoxJob, u8, 256, 80, 3)
ENTRY(packed_2, packed, BoxJob, u16, 256, 80, 4)
ENTRY(packed_4, packed, BoxJob, u32, 256, 64, 4)
ENTRY(packed_8, packed, BoxJob, u64, 256, 40, 2)
ENTRY(packed_16, packed, BoxJob, uint4, 256, 40, 2)
