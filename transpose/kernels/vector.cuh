// Global memory is read and written in aligned vectors of 16 bytes, whatever the element.
#pragma once

#include "basics.cuh"

constexpr int VECTOR_BYTES = 16;
constexpr int SECTOR_BYTES = 32;

// A word is what a register or a bank holds: one element, or 4 bytes of smaller ones.
template <typename T>
struct WordOf {
  using Type = T;
};
template <>
struct WordOf<u8> {
  using Type = u32;
};
template <>
struct WordOf<u16> {
  using Type = u32;
};
template <typename T>
using Word = typename WordOf<T>::Type;

template <typename T>
constexpr int PER_WORD = sizeof(Word<T>) / sizeof(T);
template <typename T>
constexpr int PER_VECTOR = VECTOR_BYTES / sizeof(T);
template <typename T>
constexpr int PER_SECTOR = SECTOR_BYTES / sizeof(T);

template <typename T>
union Vector {
  static constexpr int WORDS = VECTOR_BYTES / sizeof(Word<T>);

  uint4 bits;
  Word<T> words[WORDS];

  __device__ T element(int index) const {
    if constexpr (PER_WORD<T> == 1)
      return words[index];
    else
      return words[index / PER_WORD<T>] >> (index % PER_WORD<T> * 8 * sizeof(T));
  }

  // Shared memory is padded by words, so a vector goes there and back one word at a time.
  __device__ void write_words(T* to) const {
#pragma unroll
    for (int word = 0; word < WORDS; word++) reinterpret_cast<Word<T>*>(to)[word] = words[word];
  }

  __device__ static Vector read_words(const T* from) {
    Vector vector;
#pragma unroll
    for (int word = 0; word < WORDS; word++)
      vector.words[word] = reinterpret_cast<const Word<T>*>(from)[word];
    return vector;
  }
};

// Makes a vector from element number `part` of each word. For 2-byte elements and `part` 1, the
// words (a A) (b B) ... (h H) give the vector (A B) (C D) (E F) (G H).
template <typename T>
__device__ Vector<T> pack(const Word<T> (&from)[PER_VECTOR<T>], int part = 0) {
  Vector<T> vector;
#pragma unroll
  for (int word = 0; word < Vector<T>::WORDS; word++) {
    const Word<T>* next = from + word * PER_WORD<T>;
    if constexpr (sizeof(T) == 1) {
      // Each hex digit of `__byte_perm`'s last argument picks one byte of its result: 0 to 3 are
      // the bytes of the first word, and 4 to 7 those of the second.
      u32 pair = 0x40 + 0x11 * part;
      vector.words[word] = __byte_perm(__byte_perm(next[0], next[1], pair),
                                       __byte_perm(next[2], next[3], pair), 0x5410);
    } else if constexpr (sizeof(T) == 2) {
      vector.words[word] = __byte_perm(next[0], next[1], 0x5410 + 0x2222 * part);
    } else {
      vector.words[word] = next[0];
    }
  }
  return vector;
}

// Moves each item from `index` to `index ^ bits`. Registers cannot be indexed by a variable, so it
// goes bit by bit.
template <typename Item, int COUNT>
__device__ void swap_by_bits(Item (&items)[COUNT], u32 bits) {
#pragma unroll
  for (int bit = 1; bit < COUNT; bit *= 2) {
    Item before[COUNT];
#pragma unroll
    for (int index = 0; index < COUNT; index++) before[index] = items[index];
#pragma unroll
    for (int index = 0; index < COUNT; index++)
      items[index] = bits & bit ? before[index ^ bit] : before[index];
  }
}

// If all 32 lanes gather the same word of their vectors at once, they may reach only 8 banks. So
// each quarter of a warp can have a STAGGER: at step `word`, it gathers word `word ^ stagger`. This
// puts the words back in order.
template <typename T>
__device__ Vector<T> unstaggered(Vector<T> vector, u32 stagger) {
  swap_by_bits(vector.words, stagger);
  return vector;
}

// The same for the small elements within each word, if those were staggered too.
template <typename T>
__device__ Vector<T> unstaggered_parts(Vector<T> vector, u32 stagger) {
  if constexpr (PER_WORD<T> > 1) {
    u32 bytes = 0x3210 ^ 0x1111 * stagger * sizeof(T);
#pragma unroll
    for (int word = 0; word < Vector<T>::WORDS; word++)
      vector.words[word] = __byte_perm(vector.words[word], 0, bytes);
  }
  return vector;
}

// How many elements `base + offset` lies past a multiple of `elements`. With PER_VECTOR it is the
// element's place in its vector, and with PER_SECTOR its place in its sector.
template <typename T>
__device__ int misalignment(const T* base, i64 offset, int elements) {
  return (u32(reinterpret_cast<u64>(base) / sizeof(T)) + u32(offset)) % elements;
}

// The start of the vector that holds `*element`.
template <typename T>
__device__ const T* vector_of(const T* element) {
  return reinterpret_cast<const T*>(reinterpret_cast<u64>(element) / VECTOR_BYTES * VECTOR_BYTES);
}

// How much L2 fetches from DRAM for a load. If a tile ends in the middle of a 128-byte line, the
// next tile finds the rest in L2, and DRAM is not asked for the same line twice. Rows that start
// anywhere do best with two lines, which a card can fetch from compute capability 8.0 on.
enum Prefetch { ONE_LINE, TWO_LINES };

#define LOAD_PTX(bytes) "ld.global.L2::" #bytes "B.v4.u32 {%0, %1, %2, %3}, [%4];"

template <Prefetch PREFETCH, typename T>
__device__ Vector<T> load(const T* from) {
  Vector<T> vector;
  uint4& bits = vector.bits;
  if constexpr (PREFETCH == ONE_LINE)
    asm volatile(LOAD_PTX(128)
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(from));
  else
    asm volatile(FROM_SM_80 LOAD_PTX(256) "\n\t" BEFORE_SM_80 LOAD_PTX(128)
                 : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
                 : "l"(from));
  return vector;
}

// How long L2 keeps what is stored. What it drops first leaves more room for the input.
enum Keep { AS_USUAL, DROP_FIRST };

#define STORE_PTX(hint) "st.global" hint ".v4.u32 [%0], {%1, %2, %3, %4};"

// In PTX, because the compiler may split a plain assignment into four stores.
template <Keep KEEP = AS_USUAL, typename T>
__device__ void store(T* to, Vector<T> vector) {
  uint4 bits = vector.bits;
  if constexpr (KEEP == AS_USUAL)
    asm volatile(STORE_PTX("") : : "l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w));
  else
    asm volatile(STORE_PTX(".cs") : : "l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w));
}
