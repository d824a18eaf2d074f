
// The functions of floats that are one instruction.

#define EP_CAST(name, From, To) EP_API To name(From value) { return __builtin_bit_cast(To, value); }
EP_CAST(__float_as_int, float, int)
EP_CAST(__float_as_uint, float, unsigned)
EP_CAST(__int_as_float, int, float)
EP_CAST(__uint_as_float, unsigned, float)
EP_CAST(__double_as_longlong, double, long long)
EP_CAST(__longlong_as_double, long long, double)

#define EP_MATH(name)                                                               \
  template <class... T> EP_API float name##f(T... a) { return __builtin_##name##f(a...); } \
  template <class... T> EP_API double name(T... a) { return __builtin_##name(a...); }
EP_MATH(fabs) EP_MATH(fmin) EP_MATH(fmax) EP_MATH(fma) EP_MATH(sqrt) EP_MATH(copysign)
EP_MATH(floor) EP_MATH(ceil) EP_MATH(trunc) EP_MATH(rint) EP_MATH(round)
EP_MATH(nearbyint)
// Unlike the templates, these pass over a NaN.
EP_API float min(float a, float b) { return fminf(a, b); }
EP_API float max(float a, float b) { return fmaxf(a, b); }
EP_API double min(double a, double b) { return fmin(a, b); }
EP_API double max(double a, double b) { return fmax(a, b); }

// Operations and conversions that name their rounding: to nearest, to zero, up or down.
#define EP_OPERATION(name, T, op, constraint)                                   \
  EP_API T name(T a, T b) {                                                     \
    asm(op " %0, %1, %2;" : "=" constraint(a) : constraint(a), constraint(b));  \
    return a;                                                                   \
  }
#define EP_CONVERSION(name, From, To, op, from, to)      \
  EP_API To name(From a) {                               \
    To result;                                           \
    asm("cvt." op " %0, %1;" : "=" to(result) : from(a)); \
    return result;                                       \
  }
#define EP_ROUNDED(suffix, mode)                                                            \
  EP_OPERATION(__fadd_##suffix, float, "add." mode ".f32", "f")                             \
  EP_OPERATION(__fsub_##suffix, float, "sub." mode ".f32", "f")                             \
  EP_OPERATION(__fmul_##suffix, float, "mul." mode ".f32", "f")                             \
  EP_OPERATION(__fdiv_##suffix, float, "div." mode ".f32", "f")                             \
  EP_OPERATION(__dadd_##suffix, double, "add." mode ".f64", "d")                            \
  EP_OPERATION(__dmul_##suffix, double, "mul." mode ".f64", "d")                            \
  EP_CONVERSION(__float2int_##suffix, float, int, mode "i.s32.f32", "f", "r")               \
  EP_CONVERSION(__float2uint_##suffix, float, unsigned, mode "i.u32.f32", "f", "r")         \
  EP_CONVERSION(__float2ll_##suffix, float, long long, mode "i.s64.f32", "f", "l")          \
  EP_CONVERSION(__double2int_##suffix, double, int, mode "i.s32.f64", "d", "r")             \
  EP_CONVERSION(__double2float_##suffix, double, float, mode ".f32.f64", "d", "f")          \
  EP_CONVERSION(__int2float_##suffix, int, float, mode ".f32.s32", "r", "f")                \
  EP_CONVERSION(__uint2float_##suffix, unsigned, float, mode ".f32.u32", "r", "f")
EP_ROUNDED(rn, "rn") EP_ROUNDED(rz, "rz") EP_ROUNDED(ru, "rp") EP_ROUNDED(rd, "rm")
EP_API float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
EP_API double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
EP_API long lrintf(float a) { return rintf(a); }
EP_API long lroundf(float a) { return roundf(a); }
template <class T> EP_API bool isnan(T a) { return __builtin_isnan(a); }
template <class T> EP_API bool isinf(T a) { return __builtin_isinf(a); }
template <class T> EP_API bool isfinite(T a) { return __builtin_isfinite(a); }
