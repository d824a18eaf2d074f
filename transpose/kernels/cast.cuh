// Changes numbers from one floating-point format to another, on their way through a kernel. Every
// number goes by way of a float, and is rounded to the nearest, with a tie going to the even one.
#pragma once

#include "vector.cuh"

// `src/cast.rs` holds the same numbers. E4M3 has 4 bits of exponent and 3 of fraction.
enum Format : u32 { FLOAT, HALF, BFLOAT, E4M3, E5M2 };

struct Cast {
  Format from, to;
  float scale;
  u16 is_scaled;  // to multiply by 1 is not the same as not to: a NaN would lose its sign
  u16 saturates;  // whether a number that is too large becomes the largest one
};

// Whether the card has an instruction for the job. The assembler knows, and drops the other code.
__device__ inline bool converts_to_bfloats() {
  u32 answer = 0;
  asm(FROM_SM_80 "mov.u32 %0, 1;" : "+r"(answer));
  return answer;
}

__device__ inline bool converts_to_bytes() {
  u32 answer = 0;
  asm(FROM_SM_90 "mov.u32 %0, 1;" : "+r"(answer));
  return answer;
}

__device__ inline float from_half(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ inline u32 to_halves(const float* two) {
  u16 low, high;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(low) : "f"(two[0]));
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(high) : "f"(two[1]));
  return high << 16 | low;
}

// Drops the low bits of a number. Adding just under half of the last place that stays rounds to the
// nearest, and adding that place's own bit as well sends a tie to the even side.
__device__ inline u32 rounded(u32 bits, int dropped) {
  return (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

// A bfloat is the upper half of a float.
__device__ inline u32 to_bfloats(const float* two) {
  float low = two[0], high = two[1];
  if (converts_to_bfloats()) {
    u32 pair = 0;
    asm volatile(FROM_SM_80 "cvt.rn.bf16x2.f32 %0, %1, %2;" : "+r"(pair) : "f"(high), "f"(low));
    return pair;
  }
  auto one = [](float it) { return isnan(it) ? 0x7fff : rounded(__float_as_uint(it), 16); };
  return one(high) << 16 | one(low);
}

// The 8-bit floats.
template <Format FORMAT>
struct Byte {
  static constexpr int FRACTION_BITS = FORMAT == E4M3 ? 3 : 2;
  static constexpr int BIAS = FORMAT == E4M3 ? 7 : 15;
  static constexpr float LARGEST = FORMAT == E4M3 ? 448 : 57344;
  static constexpr u32 NOT_A_NUMBER = 0x7f;
  // The code after that of LARGEST. It is infinity, but E4M3 has none.
  static constexpr u32 TOO_LARGE = FORMAT == E4M3 ? NOT_A_NUMBER : 0x7c;

  // For any number, on any card. One that is too large gets the code `highest`.
  __device__ static u32 slowly(float value, u32 highest) {
    constexpr float LEAST_NORMAL = 1.0f / (1 << (BIAS - 1));
    constexpr float LEAST = LEAST_NORMAL / (1 << FRACTION_BITS);
    u32 bits = __float_as_uint(value), sign = bits >> 31 << 7;
    u32 normal = rounded(bits & 0x7fffffff, 23 - FRACTION_BITS) - ((127 - BIAS) << FRACTION_BITS);
    u32 subnormal = __float2uint_rn(fabsf(value) * (1 / LEAST));
    u32 size = fabsf(value) < LEAST_NORMAL ? subnormal : min(normal, highest);
    return sign | (isnan(value) ? NOT_A_NUMBER : size);
  }

  // Hopper's instruction turns all that is too large into LARGEST. Not every cast may do that,
  // so it serves only where no number is too large.
  __device__ static u32 quickly(float low, float high) {
    u16 pair = 0;
    if constexpr (FORMAT == E4M3)
      asm volatile(FROM_SM_90 "cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
                   : "+h"(pair) : "f"(high), "f"(low));
    else
      asm volatile(FROM_SM_90 "cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;"
                   : "+h"(pair) : "f"(high), "f"(low));
    return pair;
  }

  __device__ static __noinline__ u32 word_slowly(float a, float b, float c, float d, u32 highest) {
    return slowly(a, highest) | slowly(b, highest) << 8 | slowly(c, highest) << 16 |
           slowly(d, highest) << 24;
  }

  // Makes the first WORDS words of a vector.
  template <int WORDS>
  __device__ static Vector<u8> vector(const float* values, const Cast& cast) {
    bool all_fit = converts_to_bytes();
#pragma unroll
    for (int index = 0; index < 4 * WORDS; index++) all_fit &= fabsf(values[index]) <= LARGEST;

    Vector<u8> vector = {};
    if (all_fit) {
#pragma unroll
      for (int word = 0; word < WORDS; word++, values += 4)
        vector.words[word] =
            __byte_perm(quickly(values[0], values[1]), quickly(values[2], values[3]), 0x5410);
    } else {
      u32 highest = TOO_LARGE - cast.saturates;
#pragma unroll
      for (int word = 0; word < WORDS; word++, values += 4)
        vector.words[word] = word_slowly(values[0], values[1], values[2], values[3], highest);
    }
    return vector;
  }
};

// Makes one vector of the output from as many elements of the input. The sizes of the elements are
// compiled in, and `cast` picks among the formats of those sizes. Only the first WORDS are made.
template <typename Out, typename In, int WORDS>
__device__ Vector<Out> converted(const Word<In> (&elements)[PER_VECTOR<Out>], const Cast& cast) {
  constexpr int V = PER_VECTOR<Out>;
  float values[V];
  // The formats are asked about once for all values, and not again for each.
  auto for_each = [&](auto make) {
#pragma unroll
    for (int index = 0; index < WORDS * PER_WORD<Out>; index++) values[index] = make(index);
  };
  if constexpr (sizeof(In) == 4)
    for_each([&](int index) { return __uint_as_float(elements[index]); });
  else if (cast.from == HALF)
    for_each([&](int index) { return from_half(elements[index]); });
  else
    for_each([&](int index) { return __uint_as_float(elements[index] << 16); });

  if constexpr (sizeof(Out) == 1) {
    if (cast.is_scaled) for_each([&](int index) { return values[index] * cast.scale; });
    return cast.to == E4M3 ? Byte<E4M3>::vector<WORDS>(values, cast)
                           : Byte<E5M2>::vector<WORDS>(values, cast);
  } else {
    Vector<Out> vector = {};
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      const float* next = values + word * PER_WORD<Out>;
      if constexpr (sizeof(Out) == 4)
        vector.words[word] = __float_as_uint(next[0]);
      else
        vector.words[word] = cast.to == HALF ? to_halves(next) : to_bfloats(next);
    }
    return vector;
  }
}
