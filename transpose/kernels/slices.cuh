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

  // A warp takes 32 vectors in a row. Or it splits into TEAMS, which take the same part of
  // different runs. If those runs are neighbours in the input, the teams share words or banks well.
  //
  //     one team                       four teams
  //     run 0   0 1 2 ... 31           run 0    0 ...  7, and then the next warp
  //     run 1   the next warp          run 1    8 ... 15
  //                                    run 2   16 ... 23
  //                                    run 3   24 ... 31
  __device__ Store find_vector(u32 number) const {
    u32 team_lanes = 32 >> job.teams_log2, team = number % 32 << job.teams_log2 >> 5;
    int in_team = number / 32 * team_lanes + (number & (team_lanes - 1));
    u32 run = (in_team / job.vectors_per_out_run << job.teams_log2) + team;
    u32 vector = in_team % job.vectors_per_out_run;

    Spot spot = job.out_runs[run];
    int first = head(spot);
    int past_sector = int(job.out_run_cells) - (first + vector / 2 * SECTOR + SECTOR);
    int room = job.slices_cut_runs ? past_sector + 1 : job.sliced_extent - spot.count();
    bool exists = run < job.out_run_count && past_sector >= 0;
    return store_at(spot, first + vector * V, exists ? room : 0);
  }

  template <int WORDS = Vector<Out>::WORDS>
  __device__ Vector<Out> joined(const Word<In> (&elements)[V]) const {
    if constexpr (CASTS)
      return converted<Out, In, WORDS>(elements, job.cast);
    else
      return pack<Out>(elements);
  }

  // Writes this vector of every slice.
  __device__ void write_vectors(Store store) const {
    if (store.room <= 0) return;
    // See `unstaggered` in vector.cuh. The host tries which lanes should share a stagger.
    u32 stagger = (threadIdx.x >> job.stagger_shift) % Vector<Out>::WORDS;
    u32 places[V];
#pragma unroll
    for (int index = 0; index < V; index++) {
      const u16* word = store.places.listed + (index / PER_WORD<Out> ^ stagger) * PER_WORD<Out>;
      places[index] = word[index % PER_WORD<Out>];
    }
#pragma unroll 1
    do {
      Word<In> elements[V];
#pragma unroll
      for (int index = 0; index < V; index++)
        elements[index] = stage.read(store.places.base + places[index]);
      ::store(reinterpret_cast<Out*>(store.to), unstaggered(joined(elements), stagger));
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
    int index = int(blockIdx.x) / job.boxes_per_trimmed_step % job.boxes_along_trimmed_axis;
    bool trims_start = index > 0, trims_end = index + 1 < job.boxes_along_trimmed_axis.value;
    if (trims_start && trims_end) return;

    int length = job.out_run_cells, count = job.out_run_count * job.loose_per_run.value;
#pragma unroll 1
    for (int loose = threadIdx.x; loose < count; loose += blockDim.x) {
      Spot run = job.out_runs[loose / job.loose_per_run];
      int cell = loose % job.loose_per_run, first = head(run);
      bool is_at_start = cell < first;
      if (!is_at_start) cell += u32(length - first) / SECTOR * SECTOR;  // past the whole sectors
      if (cell >= length || (is_at_start ? trims_start : trims_end)) continue;

      Store store = store_at(run, cell, job.slices_cut_runs ? 1 : job.sliced_extent - run.count());
      u32 place = *store.places.listed;
#pragma unroll 1
      do {
        Word<In> elements[V] = {stage.read(store.places.base + place)};
        __stwb(reinterpret_cast<Out*>(store.to), joined<1>(elements).element(0));
      } while (to_next_slice(store));
    }
  }
};
