// Writes a box to the output, from shared memory (see stage.cuh). A thread gathers each vector
// element by element. V is the number of elements in a vector of the output.
//
// The host cuts the box into SLICES along one axis, so that all slices start at the same point in a
// sector. A thread takes the same vector of each slice. So it looks up its V places only once, and
// then moves them all by the same step. For runs that are 2 sectors and a half apart:
//
//     slice 0    run 0   |t0 t1|t2 t3|. .           (| is a sector's boundary)
//                run 1      . .|t4 t5|t6 t7|
//     slice 1    run 2   |t0 t1|t2 t3|. .
//                run 3      . .|t4 t5|t6 t7|
//
// If the runs are few and long, the slices cut the runs themselves. Only whole sectors go out as
// vectors. The LOOSE cells at a run's two ends, the dots in the picture, go out one to a lane.
#pragma once

#include "stage.cuh"

template <typename Out, typename In, bool CASTS>
struct Slices {
  static constexpr int V = PER_VECTOR<Out>, SECTOR = PER_SECTOR<Out>;
  static constexpr int WORDS = Vector<Out>::WORDS, PARTS = PER_WORD<Out>;

  const BoxJob& job;
  const Stage<In, V>& stage;
  u64 corner;  // in the output

  // A vector or a loose cell of the first slice.
  struct Store {
    u64 to;
    typename Stage<In, V>::Places places;
    int room;  // the indices that are left along the sliced axis; above 0 if there is work
  };

  // How many cells a run has before its first whole sector.
  __device__ int head(Spot run) const {
    return -u32(corner + run.bytes) % SECTOR_BYTES / sizeof(Out);
  }

  __device__ Store store_at(Spot run, int cell, int room) const {
    return {corner + run.bytes + u32(cell * sizeof(Out)), stage.places(run, cell), room};
  }

  // The vectors of a slice are numbered run after run. A warp takes 32 in a row. Or it splits into
  // TEAMS, whose vectors lie a distance apart that brings them to the same word of shared memory,
  // or to neighbouring words. For four teams and a distance of 16:
  //
  //     vectors   0-7   8-15   16-23   24-31   32-39   40-47   48-55   56-63   64-71
  //     warp       0      1      0       1       0       1       0       1       2
  //     team       0      0      1       1       2       2       3       3       0
  __device__ int vector_of_lane(u32 lane) const {
    u32 team_lanes = 32 >> job.teams_log2, team = lane % 32 << job.teams_log2 >> 5;
    int in_team = lane / 32 * team_lanes + (lane & (team_lanes - 1));
    u32 stretch = (in_team / job.team_distance << job.teams_log2) + team;
    return stretch * job.team_distance.value + in_team % job.team_distance;
  }

  __device__ Store find_vector(u32 lane) const {
    int vector = vector_of_lane(lane);
    u32 run = vector / job.vectors_per_out_run, cell = vector % job.vectors_per_out_run * V;

    Spot spot = job.out_runs[run];
    int first = head(spot);
    int past_sector = job.out_run_cells - (first + cell / SECTOR * SECTOR + SECTOR);
    int room = job.slices_cut_runs ? past_sector + 1 : job.sliced_extent - spot.count();
    bool exists = run < job.out_run_count && past_sector >= 0;
    return store_at(spot, first + cell, exists ? room : 0);
  }

  template <int WANTED_WORDS = WORDS>
  __device__ Vector<Out> joined(const Word<In> (&elements)[V]) const {
    if constexpr (CASTS)
      return converted<Out, In, WANTED_WORDS>(elements, job.cast);
    else
      return pack<Out>(elements);
  }

  // See `unstaggered` in vector.cuh. A lane's stagger has a number for the words of its vector, and
  // one for the parts of each word. The host tries which lanes should share them.
  struct Stagger {
    u32 of_words, of_parts;
  };

  // The places of a vector's cells, in the order in which this lane gathers them.
  __device__ void look_up(u32 (&places)[WORDS][PARTS], u32 entry, Stagger stagger) const {
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      const u16* listed = stage.listed(entry) + (word ^ stagger.of_words) * PARTS;
#pragma unroll
      for (int part = 0; part < PARTS; part++) places[word][part] = listed[part];
    }
    if (job.stagger_mask < WORDS) return;
#pragma unroll
    for (int word = 0; word < WORDS; word++) swap_by_bits(places[word], stagger.of_parts);
  }

  // Writes this vector of every slice. Small elements save many instructions with no stagger.
  __device__ void write_vectors(Store store) const {
    if (store.room <= 0) return;
    u32 bits = threadIdx.x >> job.stagger_shift & job.stagger_mask;
    if (V >= 8 && job.stagger_mask == 0)
      write_vectors(store, {0, 0});
    else
      write_vectors(store, {bits % WORDS, bits / WORDS % PARTS});
  }

  __device__ __forceinline__ void write_vectors(Store store, Stagger stagger) const {
    u32 places[WORDS][PARTS];
    look_up(places, store.places.entry, stagger);
#pragma unroll 1
    do {
      Word<In> elements[V];
#pragma unroll
      for (int index = 0; index < V; index++)
        elements[index] = stage.element(store.places.base + places[index / PARTS][index % PARTS]);
      Vector<Out> vector = unstaggered(joined(elements), stagger.of_words);
      ::store(reinterpret_cast<Out*>(store.to), unstaggered_parts(vector, stagger.of_parts));
    } while (to_next_slice(store));
  }

  __device__ bool to_next_slice(Store& store) const {
    store.to += job.bytes_per_slice;
    store.places.base += job.place_per_slice;
    store.room -= job.slice_extent;
    return store.room > 0;
  }

  __device__ void write_loose_cells() const {
    if ((u32(corner) | job.out_run_steps) % SECTOR_BYTES == 0) return;
    u32 cut = job.cut();
    bool trims_start = job.trims && cut > 0, trims_end = job.trims && cut + 1 < job.cuts.value;
    if (trims_start && trims_end) return;

    // With one end trimmed, a run has less than a sector of loose cells.
    Divisor per_run = trims_start || trims_end ? job.cells_per_sector : job.loose_per_run;
    int length = job.out_run_cells, count = job.out_run_count * per_run.value;
#pragma unroll 1
    for (int loose = threadIdx.x; loose < count; loose += blockDim.x) {
      Spot run = job.out_runs[loose / per_run];
      int first = head(run), cell = loose % per_run + (trims_start ? first : 0);
      bool is_at_start = cell < first;
      if (!is_at_start) cell += u32(length - first) / SECTOR * SECTOR;  // past the whole sectors
      if (cell >= length || (trims_end && !is_at_start)) continue;

      Store store = store_at(run, cell, job.slices_cut_runs ? 1 : job.sliced_extent - run.count());
      u32 place = *stage.listed(store.places.entry);
#pragma unroll 1
      do {
        Word<In> elements[V] = {stage.element(store.places.base + place)};
        __stwb(reinterpret_cast<Out*>(store.to), joined<1>(elements).element(0));
      } while (to_next_slice(store));
    }
  }
};
