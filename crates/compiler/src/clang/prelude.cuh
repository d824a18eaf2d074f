// The part of CUDA C++ that NVRTC has built in and clang, with no toolkit, lacks.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __managed__ __device__
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))
#if __clang_major__ >= 20
#define __grid_constant__ __attribute__((grid_constant))
#else
#define __grid_constant__
#endif
#if __clang_major__ < 15
#define __noinline__ __attribute__((noinline))
#endif
#ifndef __CUDACC__
#define __CUDACC__ 1
#endif

// With no line information of its own, a wrapper's code is attributed to the line that calls it.
#define EPISODES_CALLERS_LINE __attribute__((nodebug))
#define EP_API __device__ __forceinline__ EPISODES_CALLERS_LINE

typedef __SIZE_TYPE__ size_t;

// clang refuses the keyword after `__shared__`, where CUDA programs put it.
template <size_t BYTES> constexpr size_t __alignment() { return BYTES; }
template <class T> constexpr size_t __alignment() { return alignof(T); }
#define alignas(...) __align__(__alignment<__VA_ARGS__>())

// The result of this function is aligned as its own type says. `casts.rs` has the reason.
template <class To, class From>
__host__ EP_API To ep_reinterpret_cast(From&& from) {
  return reinterpret_cast<To>(from);
}

// Vector types. clang would split a struct's assignment into its members, so it is spelled out.

#define EP_WHOLE(Vector, T, count)                                              \
  EP_API Vector& operator=(const Vector& other) {                               \
    typedef T Whole __attribute__((ext_vector_type(count), aligned(alignof(Vector)))); \
    *(Whole*)this = *(const Whole*)&other;                                      \
    return *this;                                                               \
  }
#define EP_VECTORS(name, T)                                                     \
  struct name##1 { T x; };                                                      \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; EP_WHOLE(name##2, T, 2) };  \
  struct name##3 { T x, y, z; };                                                \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; EP_WHOLE(name##4, T, 4) }; \
  EP_API name##1 make_##name##1(T x) { return {x}; }                            \
  EP_API name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  EP_API name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  EP_API name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EP_VECTORS(char, signed char)
EP_VECTORS(uchar, unsigned char)
EP_VECTORS(short, short)
EP_VECTORS(ushort, unsigned short)
EP_VECTORS(int, int)
EP_VECTORS(uint, unsigned)
EP_VECTORS(long, long)
EP_VECTORS(ulong, unsigned long)
EP_VECTORS(longlong, long long)
EP_VECTORS(ulonglong, unsigned long long)
EP_VECTORS(float, float)
EP_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  EP_API constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  EP_API constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};

// Where a thread is.

#define EP_INDEX(name, sreg)                                                          \
  EP_API uint3 __read_##name() {                                                      \
    return make_uint3(__nvvm_read_ptx_sreg_##sreg##_x(), __nvvm_read_ptx_sreg_##sreg##_y(), \
                      __nvvm_read_ptx_sreg_##sreg##_z());                             \
  }
EP_INDEX(threadIdx, tid)
EP_INDEX(blockIdx, ctaid)
EP_INDEX(blockDim, ntid)
EP_INDEX(gridDim, nctaid)
#define threadIdx __read_threadIdx()
#define blockIdx __read_blockIdx()
#define blockDim __read_blockDim()
#define gridDim __read_gridDim()
constexpr int warpSize = 32;

// Barriers, votes and shuffles. `__syncthreads` is built in.

// Clang 14 believes that a barrier leaves a `__shared__` scalar alone, and moves its loads across.
// It believes no such thing of assembly, even of none.
EP_API void ep_keep_order() { asm volatile("" ::: "memory"); }
EP_API int ep_keep_order(int vote) { return ep_keep_order(), vote; }
// A function, unlike the built-in, can be named and not called. NVRTC takes that mistake too.
EP_API void ep_syncthreads() { ep_keep_order(), __syncthreads(), ep_keep_order(); }
#define __syncthreads ep_syncthreads
EP_API void __syncwarp(unsigned mask = ~0u) {
  ep_keep_order(), __nvvm_bar_warp_sync(mask), ep_keep_order();
}
EP_API int __syncthreads_count(int vote) {
  return ep_keep_order(__nvvm_bar0_popc(ep_keep_order(vote)));
}
EP_API int __syncthreads_and(int vote) {
  return ep_keep_order(__nvvm_bar0_and(ep_keep_order(vote)));
}
EP_API int __syncthreads_or(int vote) { return ep_keep_order(__nvvm_bar0_or(ep_keep_order(vote))); }
EP_API void __threadfence_block() { ep_keep_order(), __nvvm_membar_cta(), ep_keep_order(); }
EP_API void __threadfence() { ep_keep_order(), __nvvm_membar_gl(), ep_keep_order(); }
EP_API void __threadfence_system() { ep_keep_order(), __nvvm_membar_sys(), ep_keep_order(); }
EP_API int __all_sync(unsigned mask, int vote) { return __nvvm_vote_all_sync(mask, vote); }
EP_API int __any_sync(unsigned mask, int vote) { return __nvvm_vote_any_sync(mask, vote); }
EP_API int __uni_sync(unsigned mask, int vote) { return __nvvm_vote_uni_sync(mask, vote); }
EP_API unsigned __ballot_sync(unsigned mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
EP_API unsigned __match_any_sync(unsigned mask, unsigned value) { return __nvvm_match_any_sync_i32(mask, value); }
#define EP_REDUCE(name, T, op)                                                            \
  EP_API T name(unsigned mask, T value) {                                                 \
    asm volatile("redux.sync." op " %0, %1, %2;" : "=r"(value) : "r"(value), "r"(mask));  \
    return value;                                                                         \
  }
#if __CUDA_ARCH__ >= 800
EP_REDUCE(__reduce_add_sync, int, "add.s32") EP_REDUCE(__reduce_add_sync, unsigned, "add.u32")
EP_REDUCE(__reduce_min_sync, int, "min.s32") EP_REDUCE(__reduce_min_sync, unsigned, "min.u32")
EP_REDUCE(__reduce_max_sync, int, "max.s32") EP_REDUCE(__reduce_max_sync, unsigned, "max.u32")
EP_REDUCE(__reduce_and_sync, unsigned, "and.b32") EP_REDUCE(__reduce_or_sync, unsigned, "or.b32")
EP_REDUCE(__reduce_xor_sync, unsigned, "xor.b32")
#endif
EP_API unsigned __activemask() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}

#define EP_SHUFFLE(name, mode, bound)                                                          \
  template <class T>                                                                           \
  EP_API auto name(unsigned mask, T narrow, int lane, int width = 32) -> decltype(+narrow) {   \
    auto value = +narrow;                                                                      \
    int words[sizeof value / 4];                                                               \
    __builtin_memcpy(words, &value, sizeof value);                                             \
    for (int& word : words) word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | bound); \
    __builtin_memcpy(&value, words, sizeof value);                                             \
    return value;                                                                              \
  }
EP_SHUFFLE(__shfl_sync, idx, 31)
EP_SHUFFLE(__shfl_up_sync, up, 0)
EP_SHUFFLE(__shfl_down_sync, down, 31)
EP_SHUFFLE(__shfl_xor_sync, bfly, 31)

// Loads and stores with cache hints, each one instruction whatever the type.

template <class T> struct __same { typedef T type; };

#define EP_LOAD(name, op)                                                                    \
  template <class T> EP_API T name(const T* at) {                                            \
    unsigned long long low = 0, high = 0;                                                    \
    if constexpr (sizeof(T) == 1) asm volatile(op ".u8 %0, [%1];" : "=l"(low) : "l"(at));    \
    if constexpr (sizeof(T) == 2) asm volatile(op ".u16 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 4) asm volatile(op ".u32 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 8) asm volatile(op ".u64 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 16) asm volatile(op ".v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(at)); \
    static_assert(16 % sizeof(T) == 0, "no load has this width");                            \
    unsigned long long halves[] = {low, high};                                               \
    T value;                                                                                 \
    __builtin_memcpy(&value, halves, sizeof value);                                          \
    return value;                                                                            \
  }
EP_LOAD(__ldg, "ld.global.nc")
EP_LOAD(__ldca, "ld.global.ca")
EP_LOAD(__ldcg, "ld.global.cg")
EP_LOAD(__ldcs, "ld.global.cs")
EP_LOAD(__ldlu, "ld.global.lu")
EP_LOAD(__ldcv, "ld.global.cv")

#define EP_STORE(name, op)                                                                            \
  template <class T> EP_API void name(T* at, typename __same<T>::type value) {                        \
    static_assert(16 % sizeof(T) == 0, "no store has this width");                                    \
    unsigned long long halves[2] = {};                                                                \
    __builtin_memcpy(halves, &value, sizeof value);                                                   \
    if constexpr (sizeof(T) == 1) asm volatile(op ".u8 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory");  \
    if constexpr (sizeof(T) == 2) asm volatile(op ".u16 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory"); \
    if constexpr (sizeof(T) == 4) asm volatile(op ".u32 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory"); \
    if constexpr (sizeof(T) == 8) asm volatile(op ".u64 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory"); \
    if constexpr (sizeof(T) == 16)                                                                    \
      asm volatile(op ".v2.u64 [%0], {%1, %2};" ::"l"(at), "l"(halves[0]), "l"(halves[1]) : "memory"); \
  }
EP_STORE(__stwb, "st.global.wb")
EP_STORE(__stcg, "st.global.cg")
EP_STORE(__stcs, "st.global.cs")
EP_STORE(__stwt, "st.global.wt")

#define EP_SPACE(name, number)                                          \
  EP_API size_t __cvta_generic_to_##name(const void* at) {              \
    return (size_t)(__attribute__((address_space(number))) const void*)at; \
  }                                                                     \
  EP_API void* __cvta_##name##_to_generic(size_t at) {                  \
    return (void*)(__attribute__((address_space(number))) void*)at;     \
  }
EP_SPACE(global, 1) EP_SPACE(shared, 3) EP_SPACE(constant, 4) EP_SPACE(local, 5)

// Atomics. Each comes for the device, for a block, and for the whole system.

#define EP_ATOMIC(name, T, op, constraint)                               \
  EP_API T name(T* at, T value) {                                        \
    asm volatile("atom" op " %0, [%1], %2;"                              \
                 : "=" constraint(value) : "l"(at), constraint(value) : "memory"); \
    return value;                                                        \
  }
#define EP_INTEGER_ATOMICS(suffix, scope, T, type, bits, constraint)                   \
  EP_ATOMIC(atomicAdd##suffix, T, scope ".add." type, constraint)                      \
  EP_ATOMIC(atomicMin##suffix, T, scope ".min." type, constraint)                      \
  EP_ATOMIC(atomicMax##suffix, T, scope ".max." type, constraint)                      \
  EP_ATOMIC(atomicAnd##suffix, T, scope ".and." bits, constraint)                      \
  EP_ATOMIC(atomicOr##suffix, T, scope ".or." bits, constraint)                        \
  EP_ATOMIC(atomicXor##suffix, T, scope ".xor." bits, constraint)                      \
  EP_ATOMIC(atomicExch##suffix, T, scope ".exch." bits, constraint)                    \
  EP_API T atomicSub##suffix(T* at, T value) { return atomicAdd##suffix(at, -value); } \
  EP_API T atomicCAS##suffix(T* at, T expected, T value) {                             \
    asm volatile("atom" scope ".cas." bits " %0, [%1], %2, %3;"                        \
                 : "=" constraint(value)                                               \
                 : "l"(at), constraint(expected), constraint(value) : "memory");       \
    return value;                                                                      \
  }
#define EP_ATOMICS(suffix, scope)                                          \
  EP_INTEGER_ATOMICS(suffix, scope, int, "s32", "b32", "r")                \
  EP_INTEGER_ATOMICS(suffix, scope, unsigned, "u32", "b32", "r")           \
  EP_INTEGER_ATOMICS(suffix, scope, unsigned long long, "u64", "b64", "l") \
  EP_ATOMIC(atomicMin##suffix, long long, scope ".min.s64", "l")           \
  EP_ATOMIC(atomicMax##suffix, long long, scope ".max.s64", "l")           \
  EP_ATOMIC(atomicInc##suffix, unsigned, scope ".inc.u32", "r")            \
  EP_ATOMIC(atomicDec##suffix, unsigned, scope ".dec.u32", "r")            \
  EP_ATOMIC(atomicAdd##suffix, float, scope ".add.f32", "f")               \
  EP_ATOMIC(atomicAdd##suffix, double, scope ".add.f64", "d")              \
  EP_ATOMIC(atomicExch##suffix, float, scope ".exch.b32", "f")
EP_ATOMICS(, "")
EP_ATOMICS(_block, ".cta")
EP_ATOMICS(_system, ".sys")

// Integers and bits.

template <class A, class B> EP_API auto min(A a, B b) -> decltype(a + b) { return b < a ? b : a; }
template <class A, class B> EP_API auto max(A a, B b) -> decltype(a + b) { return a < b ? b : a; }
template <class T> EP_API T abs(T a) { return a < 0 ? -a : a; }
EP_API long labs(long a) { return abs(a); }
EP_API long long llabs(long long a) { return abs(a); }
EP_API unsigned umin(unsigned a, unsigned b) { return min(a, b); }
EP_API unsigned umax(unsigned a, unsigned b) { return max(a, b); }
EP_API int __popc(unsigned a) { return __builtin_popcount(a); }
EP_API int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
EP_API int __clz(int a) { return a ? __builtin_clz(a) : 32; }
EP_API int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
EP_API int __ffs(int a) { return __builtin_ffs(a); }
EP_API int __ffsll(long long a) { return __builtin_ffsll(a); }
EP_API unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
EP_API unsigned long long __brevll(unsigned long long a) { return __builtin_bitreverse64(a); }
EP_API unsigned __byte_perm(unsigned a, unsigned b, unsigned selector) { return __nvvm_prmt(a, b, selector & 0x7777); }
EP_API int __mulhi(int a, int b) { return (long long)a * b >> 32; }
EP_API unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
EP_API unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
EP_API int __mul24(int a, int b) { return __nvvm_mul24_i(a, b); }
EP_API unsigned __umul24(unsigned a, unsigned b) { return __nvvm_mul24_ui(a, b); }

#define EP_FUNNEL(name, op)                                                          \
  EP_API unsigned name(unsigned low, unsigned high, unsigned by) {                   \
    asm("shf." op ".b32 %0, %1, %2, %3;" : "=r"(low) : "r"(low), "r"(high), "r"(by)); \
    return low;                                                                      \
  }
EP_FUNNEL(__funnelshift_l, "l.wrap")
EP_FUNNEL(__funnelshift_lc, "l.clamp")
EP_FUNNEL(__funnelshift_r, "r.wrap")
EP_FUNNEL(__funnelshift_rc, "r.clamp")

// Floats.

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

// The C library.

extern "C" __device__ int printf(const char*, ...);
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);
extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
#define assert(condition) ((condition) ? void() : __assertfail(#condition, __FILE__, __LINE__, __func__, 1))
EP_API void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
EP_API void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }
EP_API void __trap() { asm volatile("trap;"); }
EP_API void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
EP_API long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
EP_API long clock() { return __nvvm_read_ptx_sreg_clock(); }
