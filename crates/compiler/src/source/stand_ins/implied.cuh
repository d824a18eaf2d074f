// What a kernel can use under nvcc, from the headers that nvcc includes unasked and from the usual
// ones. A program's own macros come later, so they win.
#pragma once
#include "standard.cuh"

// math.h. These can stand in a `constexpr`.

#undef INFINITY
#undef NAN
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000)
#define MAXFLOAT FLT_MAX
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// math_constants.h

#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_MAX_NORMAL_F FLT_MAX
#define CUDART_ZERO_F 0.0f
#define CUDART_ONE_F 1.0f
#define CUDART_PI_F float(M_PI)
#define CUDART_PIO2_F float(M_PI_2)
#define CUDART_PIO4_F float(M_PI_4)
#define CUDART_2_OVER_PI_F float(M_2_PI)
#define CUDART_SQRT_TWO_F float(M_SQRT2)
#define CUDART_SQRT_HALF_F float(M_SQRT1_2)
#define CUDART_SQRT_2_OVER_PI_F 0.797884561f
#define CUDART_L2E_F float(M_LOG2E)
#define CUDART_LN2_F float(M_LN2)
#define CUDART_INF HUGE_VAL
#define CUDART_NAN double(NAN)
#define CUDART_PI M_PI
#define CUDART_PIO2 M_PI_2
#define CUDART_SQRT_TWO M_SQRT2
#define CUDART_SQRT_HALF M_SQRT1_2
#define CUDART_L2E M_LOG2E
#define CUDART_LN2 M_LN2

// float.h, limits.h, stdint.h and stdlib.h

#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define LONG_MAX long(~0ul >> 1)
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0ul)
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX (~0ull)
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX (~size_t(0))
#define RAND_MAX INT_MAX

// nvcc still takes this keyword.
#define register

typedef unsigned short ushort;
typedef unsigned long ulong;
typedef long ssize_t;

namespace std {
using ::abs, ::ceil, ::copysign, ::cos, ::erf, ::exp, ::exp2, ::fabs, ::floor, ::fma, ::fmax, ::fmin;
using ::fmod, ::isfinite, ::isinf, ::isnan, ::log, ::log10, ::log2, ::pow, ::rint, ::round, ::sin;
using ::sqrt, ::tan, ::tanh, ::trunc, ::expf, ::logf, ::sqrtf, ::fabsf, ::fmaxf, ::fminf, ::powf;

template <class T> struct numeric_limits {
  static constexpr bool is_integer = true, is_signed = T(-1) < T(1), has_infinity = false;
  static constexpr int digits = 8 * sizeof(T) - is_signed;
  EPISODES_INLINE static constexpr T max() { return T(~0ull >> (64 - digits)); }
  EPISODES_INLINE static constexpr T min() { return is_signed ? T(~max()) : T(0); }
  EPISODES_INLINE static constexpr T lowest() { return min(); }
  EPISODES_INLINE static constexpr T epsilon() { return 0; }
  EPISODES_INLINE static constexpr T infinity() { return 0; }
  static_assert(T(0.5) == T(0), "the stand-in for numeric_limits lacks this type");
};

#define EPISODES_LIMITS(T, PREFIX, DIGITS)                                           \
  template <> struct numeric_limits<T> {                                             \
    static constexpr bool is_integer = false, is_signed = true, has_infinity = true; \
    static constexpr int digits = DIGITS;                                            \
    EPISODES_INLINE static constexpr T max() { return PREFIX##_MAX; }                \
    EPISODES_INLINE static constexpr T min() { return PREFIX##_MIN; }                \
    EPISODES_INLINE static constexpr T lowest() { return -max(); }                   \
    EPISODES_INLINE static constexpr T epsilon() { return PREFIX##_EPSILON; }        \
    EPISODES_INLINE static constexpr T infinity() { return INFINITY; }               \
    EPISODES_INLINE static constexpr T quiet_NaN() { return NAN; }                   \
  };
EPISODES_LIMITS(float, FLT, 24)
EPISODES_LIMITS(double, DBL, 53)
}

// More of cuda_fp16.h and cuda_bf16.h, if the program includes one of them.
#ifdef EPISODES_FLOAT16
// A program may bring its own, for older GPUs. Its plain function then wins over this template.
#define EPISODES_WEAK template <int = 0> EPISODES_INLINE
#define EPISODES_HALF_MATH(Type, Pair, name, pair_name)                                       \
  EPISODES_WEAK Type __hneg(Type a) { return -float(a); }                                     \
  EPISODES_WEAK Type __habs(Type a) { return fabsf(float(a)); }                               \
  EPISODES_WEAK Type __hmax(Type a, Type b) { return fmaxf(float(a), float(b)); }             \
  EPISODES_WEAK Type __hmin(Type a, Type b) { return fminf(float(a), float(b)); }             \
  EPISODES_WEAK bool __heq(Type a, Type b) { return float(a) == float(b); }                   \
  EPISODES_WEAK bool __hlt(Type a, Type b) { return float(a) < float(b); }                    \
  EPISODES_WEAK bool __hne(Type a, Type b) { return __hlt(a, b) || __hlt(b, a); }             \
  EPISODES_WEAK bool __hle(Type a, Type b) { return float(a) <= float(b); }                   \
  EPISODES_WEAK bool __hgt(Type a, Type b) { return float(a) > float(b); }                    \
  EPISODES_WEAK bool __hge(Type a, Type b) { return float(a) >= float(b); }                   \
  EPISODES_WEAK Type hexp(Type a) { return expf(float(a)); }                                  \
  EPISODES_WEAK Type hlog(Type a) { return logf(float(a)); }                                  \
  EPISODES_WEAK Type hsqrt(Type a) { return sqrtf(float(a)); }                                \
  EPISODES_WEAK Type hrsqrt(Type a) { return rsqrtf(float(a)); }                              \
  EPISODES_WEAK Type __ldcs(const Type* from) { return Type##_raw{__ldcs(&from->__x)}; }      \
  EPISODES_WEAK Type __ldcg(const Type* from) { return Type##_raw{__ldcg(&from->__x)}; }      \
  EPISODES_WEAK void __stcs(Type* to, Type value) { __stcs(&to->__x, value.__x); }            \
  EPISODES_WEAK void __stcg(Type* to, Type value) { __stcg(&to->__x, value.__x); }            \
  EPISODES_WEAK Type hrcp(Type a) { return 1 / float(a); }                                    \
  EPISODES_WEAK Type __int2##name##_rn(int a) { return float(a); }                            \
  EPISODES_WEAK Pair __##name##2##pair_name(Type a) { return {a, a}; }                        \
  EPISODES_WEAK Pair __hmax2(Pair a, Pair b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; } \
  EPISODES_WEAK Pair __hmin2(Pair a, Pair b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
EPISODES_HALF_MATH(__half, __half2, half, half2)
EPISODES_HALF_MATH(__nv_bfloat16, __nv_bfloat162, bfloat16, bfloat162)
#endif
