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
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                   \
    T x, y, z, w;                                                                                  \
    EP_WHOLE(name##4, T, 4)                                                                        \
  };                                                                                               \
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
EP_API unsigned __ballot_sync(unsigned mask, int vote) {
  return __nvvm_vote_ballot_sync(mask, vote);
}
EP_API unsigned __match_any_sync(unsigned mask, unsigned value) {
  return __nvvm_match_any_sync_i32(mask, value);
}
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
    for (int& word : words)                                                                        \
      word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | bound);           \
    __builtin_memcpy(&value, words, sizeof value);                                             \
    return value;                                                                              \
  }
EP_SHUFFLE(__shfl_sync, idx, 31)
EP_SHUFFLE(__shfl_up_sync, up, 0)
EP_SHUFFLE(__shfl_down_sync, down, 31)
EP_SHUFFLE(__shfl_xor_sync, bfly, 31)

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
EP_API unsigned __byte_perm(unsigned a, unsigned b, unsigned selector) {
  return __nvvm_prmt(a, b, selector & 0x7777);
}
EP_API int __mulhi(int a, int b) { return (long long)a * b >> 32; }
EP_API unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
EP_API unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
EP_API int __mul24(int a, int b) { return __nvvm_mul24_i(a, b); }
EP_API unsigned __umul24(unsigned a, unsigned b) { return __nvvm_mul24_ui(a, b); }

EP_API unsigned __sad(int a, int b, unsigned sum) { return sum + max(a, b) - min(a, b); }
EP_API int __dp4a(int a, int b, int sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

#define EP_FUNNEL(name, op)                                                          \
  EP_API unsigned name(unsigned low, unsigned high, unsigned by) {                   \
    asm("shf." op ".b32 %0, %1, %2, %3;" : "=r"(low) : "r"(low), "r"(high), "r"(by)); \
    return low;                                                                      \
  }
EP_FUNNEL(__funnelshift_l, "l.wrap")
EP_FUNNEL(__funnelshift_lc, "l.clamp")
EP_FUNNEL(__funnelshift_r, "r.wrap")
EP_FUNNEL(__funnelshift_rc, "r.clamp")

// The C library.

extern "C" __device__ int printf(const char*, ...);
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);
extern "C" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
#define assert(condition) \
  ((condition) ? void() : __assertfail(#condition, __FILE__, __LINE__, __func__, 1))
EP_API void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
EP_API void* memset(void* to, int value, size_t bytes) {
  return __builtin_memset(to, value, bytes);
}
EP_API void __trap() { asm volatile("trap;"); }
EP_API void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
EP_API long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
EP_API long clock() { return __nvvm_read_ptx_sreg_clock(); }
