// Each thread reads and writes its own words, one after another.
#pragma once

constexpr int WORDS = 512;

struct Words {
  unsigned* out;
  const unsigned* in;

  __device__ Words(unsigned* out, const unsigned* in)
      : out(out + threadIdx.x * WORDS), in(in + threadIdx.x * WORDS) {}

  template <class T> __device__ T take() {
    unsigned words[(sizeof(T) + 3) / 4];
    for (unsigned& word : words) word = *in++;
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }

  template <class T> __device__ void put(T value) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof(T));
    for (unsigned word : words) *out++ = word;
  }

  // Compilers need not agree on the bits of a NaN.
  __device__ void put(float value) { put(value != value ? 1 : __float_as_int(value)); }
  __device__ void put(double value) { put(value != value ? 1 : __double_as_longlong(value)); }

  template <class First, class Second, class... Rest>
  __device__ void put(First first, Second second, Rest... rest) {
    put(first);
    put(second, rest...);
  }
};
