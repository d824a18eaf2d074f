// Arithmetic on every type, and the patterns that the optimiser turns into built-in functions.
#include "words.cuh"

using Long = unsigned long long;

template <class Signed, class Unsigned> __device__ void integers(Words& words) {
  constexpr int BITS = 8 * sizeof(Signed);
  Unsigned a = words.take<Unsigned>(), b = words.take<Unsigned>();
  Signed c = a, d = b;
  int by = b % BITS;
  words.put(Unsigned(a + b), Unsigned(a - b), Unsigned(Long(a) * b), a & b, a | b, a ^ b);
  words.put(Unsigned(Long(a) << by), a >> by, c >> by, a < b, c < d, c >= d, a == b);
  words.put(min(a, b), max(a, b), min(c, d), max(c, d), abs(c / 2), (c > d) - (c < d));
  if (b != 0 && d != -1) words.put(a / b, a % b, c / d, c % d);
  words.put(a / 7, c / 7, c % 8, float(a), float(c), double(a), double(c), (long long)c);
  // A rotation, a sum and a difference that stop at their limits, and a carry.
  words.put(Unsigned(Long(a) << by | a >> (BITS - by) % BITS), Unsigned(a << 3 | b >> BITS - 3));
  words.put(Unsigned(a + b) < a ? Unsigned(-1) : Unsigned(a + b), Unsigned(a > b ? a - b : 0));
}

__global__ void all_integers(unsigned* out, const unsigned* in) {
  Words words(out, in);
  integers<signed char, unsigned char>(words);
  integers<short, unsigned short>(words);
  integers<int, unsigned>(words);
  integers<long long, Long>(words);
}

__global__ void bits(unsigned* out, const unsigned* in) {
  Words words(out, in);
  unsigned a = words.take<unsigned>(), b = words.take<unsigned>();
  Long c = words.take<Long>(), d = words.take<Long>();
  words.put(__popc(a), __popcll(c), __clz(a), __clzll(c), __ffs(a), __ffsll(c), __brev(a));
  words.put(__brevll(c), __byte_perm(a, b, c & 0x7777), __mulhi(a, b), __umulhi(a, b));
  words.put(__umul64hi(c, d), __mul24(a, b), __umul24(a, b), __funnelshift_l(a, b, c));
  words.put(__sad(a, b, 3), __dp4a(int(a), int(b), 3));
  words.put(a >> 24 | a >> 8 & 0xff00 | a << 8 & 0xff0000 | a << 24);
  words.put(max(min(short(a) + short(b), 32767), -32768), (a & a - 1) == 0);
  // The optimiser replaces these loops by formulas, on integers of 33 and 65 bits.
  unsigned sum = 0;
  for (unsigned i = 0; i < a % 50; ++i) sum += i * i;
  Long long_sum = 0;
  for (Long i = 0; i < c % 50; ++i) long_sum += i;
  words.put(sum, long_sum);
}

template <class T> __device__ void floats(Words& words) {
  T a = words.take<T>(), b = words.take<T>(), small = T(words.take<short>()) / 4;
  words.put(a + b, a - b, a * b, a / b, -a, a < b, a <= b, a == b, a != b, !(a < b), !(a >= b));
  words.put(T(fabs(a)), T(sqrt(a)), T(floor(a)), T(ceil(a)), T(trunc(a)), T(rint(a)), T(round(a)));
  words.put(T(round(small)), T(copysign(small, b == b ? b : 1)), min(a, T(3)), max(a, T(3)));
  words.put(bool(isnan(a)), bool(isinf(a)), bool(isfinite(a)), a == 0 || isinf(a));
  words.put(int(small), (long long)small, unsigned(fabs(small)), short(small), float(a), double(a));
}

__global__ void all_floats(unsigned* out, const unsigned* in) {
  Words words(out, in);
  floats<float>(words);
  floats<double>(words);
  float a = words.take<float>(), b = words.take<float>();
  words.put(fmaf(a, b, 3), __fadd_rd(a, b), __fmul_ru(a, b), __fdiv_rz(a, b), __float2int_rd(a));
  words.put(__float2uint_rn(a), __int2float_ru(words.take<int>()));
}
