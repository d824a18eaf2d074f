
// The functions of math.h that are no single instruction. With no toolkit, clang has no library of
// them. Those of floats build on the GPU's approximations, and those of doubles on power series.

#define EP_APPROXIMATE(name, op)                                \
  EP_API float name(float a) {                                  \
    asm(op ".approx.f32 %0, %1;" : "=f"(a) : "f"(a));           \
    return a;                                                   \
  }
EP_APPROXIMATE(exp2f, "ex2")
EP_APPROXIMATE(log2f, "lg2")
EP_APPROXIMATE(rsqrtf, "rsqrt")
EP_APPROXIMATE(__sinf, "sin")
EP_APPROXIMATE(__cosf, "cos")

constexpr double __ln2 = 0.69314718055994530942, __pi = 3.14159265358979323846;

EP_API float expf(float a) { return exp2f(a * float(1 / __ln2)); }
EP_API float logf(float a) { return log2f(a) * float(__ln2); }
EP_API float log10f(float a) { return log2f(a) * 0.30102999566f; }
EP_API float __expf(float a) { return expf(a); }
EP_API float __logf(float a) { return logf(a); }
EP_API float __log2f(float a) { return log2f(a); }
EP_API float __powf(float a, float b) { return exp2f(b * log2f(a)); }
EP_API float __fdividef(float a, float b) { return a / b; }
EP_API float __frcp_rn(float a) { return 1 / a; }
EP_API float __frsqrt_rn(float a) { return rsqrtf(a); }
EP_API float __fsqrt_rn(float a) { return sqrtf(a); }
EP_API float __saturatef(float a) { return fminf(fmaxf(a, 0.0f), 1.0f); }
EP_API double rsqrt(double a) { return 1 / sqrt(a); }

// exp(a) - 1, for an `a` between -1 and 1.
EP_API double __exp_series(double a) {
  double sum = 0;
  for (int term = 18; term > 0; term--) sum = (1 + sum) * a * (1.0 / term);
  return sum;
}

EP_API double exp(double a) {
  if (a != a) return a;
  a = fmin(fmax(a, -750.0), 750.0);
  long long twos = rint(a / __ln2);
  // Half of the power is always a normal number, where the whole may not be.
  auto power = [](long long exponent) { return __longlong_as_double((exponent + 1023) << 52); };
  return (1 + __exp_series(a - twos * __ln2)) * power(twos / 2) * power(twos - twos / 2);
}

EP_API double log(double a) {
  if (!(a > 0 && isfinite(a))) return log2f(a < 0 ? -1 : a);
  int scale = a < 0x1p-1000 ? 100 : 0;
  long long bits = __double_as_longlong(scale ? a * 0x1p100 : a);
  long long twos = (bits - __double_as_longlong(0.75)) >> 52;
  double near_one = __longlong_as_double(bits - twos * (1ll << 52));
  double ratio = (near_one - 1) / (near_one + 1), sum = 0;
  for (int odd = 25; odd > 0; odd -= 2) sum = sum * ratio * ratio + 1.0 / odd;
  return 2 * ratio * sum + (twos - scale) * __ln2;
}

EP_API double sin(double a) {
  double turns = rint(a / __pi), rest = fma(-turns, __pi, a), sum = 1;
  for (int odd = 23; odd > 1; odd -= 2) sum = 1 - sum * rest * rest * (1.0 / (odd * (odd - 1)));
  return ((long long)turns & 1 ? -rest : rest) * sum;
}

EP_API double erf(double a) {
  if (fabs(a) > 6) return copysign(1.0, a);
  double sum = a, term = a;
  for (int odd = 3; fabs(term) > 1e-17 * fabs(sum); odd += 2) sum += term *= 2 * a * a / odd;
  return 2 / sqrt(__pi) * exp(-a * a) * sum;
}

EP_API double expm1(double a) { return fabs(a) < 1 ? __exp_series(a) : exp(a) - 1; }
EP_API double log1p(double a) {
  return 1 + a == 1 || isinf(a) ? a : log(1 + a) * a / ((1 + a) - 1);
}
EP_API double exp2(double a) { return exp(a * __ln2); }
EP_API double log2(double a) { return log(a) / __ln2; }
EP_API double log10(double a) { return log(a) / log(10.0); }
EP_API double cos(double a) { return sin(a + __pi / 2); }
EP_API double tan(double a) { return sin(a) / cos(a); }
EP_API double sinh(double a) { return (expm1(a) - expm1(-a)) / 2; }
EP_API double cosh(double a) { return (exp(a) + exp(-a)) / 2; }
EP_API double fmod(double a, double b) { return fma(-trunc(a / b), b, a); }

EP_API double tanh(double a) {
  double less_one = expm1(-2 * fabs(a));
  return copysign(less_one / (less_one + 2), a);
}

// Squaring keeps whole powers exact, as code that indexes with `pow(2, k)` needs them.
EP_API double pow(double a, double b) {
  if (b != trunc(b) || fabs(b) > 1 << 30) return exp(b * log(a));
  double result = 1;
  for (int count = fabs(b); count > 0; count /= 2, a *= a) result *= count & 1 ? a : 1;
  return b < 0 ? 1 / result : result;
}

#define EP_THROUGH_DOUBLE(name) \
  template <class... T> EP_API float name##f(T... a) { return name(double(a)...); }
EP_THROUGH_DOUBLE(sin) EP_THROUGH_DOUBLE(cos) EP_THROUGH_DOUBLE(tan) EP_THROUGH_DOUBLE(erf)
EP_THROUGH_DOUBLE(sinh) EP_THROUGH_DOUBLE(cosh) EP_THROUGH_DOUBLE(tanh) EP_THROUGH_DOUBLE(pow)
EP_THROUGH_DOUBLE(expm1) EP_THROUGH_DOUBLE(log1p) EP_THROUGH_DOUBLE(fmod)

EP_API float __tanf(float a) { return __sinf(a) / __cosf(a); }
EP_API void __sincosf(float a, float* sine, float* cosine) {
  *sine = __sinf(a), *cosine = __cosf(a);
}
EP_API void sincosf(float a, float* sine, float* cosine) { *sine = sinf(a), *cosine = cosf(a); }
EP_API void sincos(double a, double* sine, double* cosine) { *sine = sin(a), *cosine = cos(a); }

// These have no stand-in. A kernel that calls one is `unsupported`, since it has no mistake.
#define EP_LACKING(name)                                  \
  template <class... T> __device__ float name##f(T...);   \
  template <class... T> __device__ double name(T...);
EP_LACKING(asin) EP_LACKING(acos) EP_LACKING(atan) EP_LACKING(atan2) EP_LACKING(asinh)
EP_LACKING(acosh) EP_LACKING(atanh) EP_LACKING(sinpi) EP_LACKING(cospi) EP_LACKING(cbrt)
EP_LACKING(hypot) EP_LACKING(exp10) EP_LACKING(ldexp) EP_LACKING(frexp) EP_LACKING(modf)
EP_LACKING(erfc) EP_LACKING(erfinv) EP_LACKING(normcdf) EP_LACKING(lgamma) EP_LACKING(tgamma)
