// Vectors that hang over the end of a row, or of the whole input.
//
//     a row         . . a b | c d e f | g . . .       (| is a multiple of 16 bytes)
//
// A load takes all three vectors, and the kernel ignores what it did not need. A store must leave
// its neighbours alone, so it writes only part of the first vector and of the last.
#pragma once

#include "vector.cuh"

// Whether the vector at `from` lies wholly within the `extent` elements of the input. Only its very
// first and last vectors may not. Those must not be loaded whole, as the memory is not ours.
template <typename T>
__device__ bool is_inside(const T* from, const T* in, i64 extent) {
  return in <= from && from + PER_VECTOR<T> <= in + extent;
}

// Loads those elements of a vector that lie within the input. It is rarely needed, so it is a
// function of its own, which keeps the common path short.
template <typename T>
__device__ __noinline__ Vector<T> load_part(const T* from, const T* in, i64 extent) {
  Word<T> elements[PER_VECTOR<T>] = {};
#pragma unroll
  for (int index = 0; index < PER_VECTOR<T>; index++)
    if (u64(from - in + index) < extent) elements[index] = from[index];
  return pack<T>(elements);
}

// Stores the elements of a vector from number `begin` to before `end`: whole words if it can.
template <typename T>
__device__ __noinline__ void store_part(T* to, Vector<T> vector, int begin, int end) {
#pragma unroll
  for (int first = 0; first < PER_VECTOR<T>; first += PER_WORD<T>) {
    if (begin <= first && first + PER_WORD<T> <= end) {
      *reinterpret_cast<Word<T>*>(to + first) = vector.words[first / PER_WORD<T>];
    } else if constexpr (PER_WORD<T> > 1) {
#pragma unroll
      for (int index = first; index < first + PER_WORD<T>; index++)
        if (begin <= index && index < end) to[index] = vector.element(index);
    }
  }
}

// Stores a vector at `row[at]`, but nothing before `row[begin]`, and nothing from `row[end]` on.
template <Keep KEEP = AS_USUAL, typename T>
__device__ void store_within(T* row, int at, int begin, int end, Vector<T> vector) {
  if (begin <= at && at + PER_VECTOR<T> <= end)
    store<KEEP>(row + at, vector);
  else if (begin < at + PER_VECTOR<T> && at < end)
    store_part(row + at, vector, begin - at, end - at);
}

// A vector that a thread may fetch.
template <typename T>
struct Fetch {
  bool wanted;
  const T* from;
  int place;  // where it goes in shared memory
};

// Whether the vectors that cover `in[begin]` to before `in[end]` are all inside the input.
template <typename T>
__device__ bool are_inside(const T* in, i64 extent, i64 begin, i64 end) {
  return is_inside(vector_of(in + begin), in, extent) &&
         is_inside(vector_of(in + end - 1), in, extent);
}

// For each of its LOADS turns, a thread fetches the vector `locate(turn)` and hands it to `put`.
// It starts all the loads before it waits for any, to have many bytes in flight. At the two ends of
// the input, where the vectors may not be `all_inside`, it goes slowly.
template <int LOADS, Prefetch PREFETCH, typename T, typename Locate, typename Put>
__device__ void fetch_vectors(const T* in, i64 extent, bool all_inside, Locate locate, Put put) {
  if (!all_inside) {
#pragma unroll 1
    for (int turn = 0; turn < LOADS; turn++) {
      Fetch<T> fetch = locate(turn);
      if (fetch.wanted) put(fetch.place, load_part(fetch.from, in, extent));
    }
    return;
  }

  Fetch<T> fetches[LOADS];
  Vector<T> held[LOADS];
#pragma unroll
  for (int turn = 0; turn < LOADS; turn++) {
    fetches[turn] = locate(turn);
    if (fetches[turn].wanted) held[turn] = load<PREFETCH>(fetches[turn].from);
  }
#pragma unroll
  for (int turn = 0; turn < LOADS; turn++)
    if (fetches[turn].wanted) put(fetches[turn].place, held[turn]);
}
