
// Loads and stores with cache hints, each one instruction whatever the type.

template <class T> struct __same { typedef T type; };

#define EP_LOAD(name, op)                                                                    \
  template <class T> EP_API T name(const T* at) {                                            \
    unsigned long long low = 0, high = 0;                                                    \
    if constexpr (sizeof(T) == 1) asm volatile(op ".u8 %0, [%1];" : "=l"(low) : "l"(at));    \
    if constexpr (sizeof(T) == 2) asm volatile(op ".u16 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 4) asm volatile(op ".u32 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 8) asm volatile(op ".u64 %0, [%1];" : "=l"(low) : "l"(at));   \
    if constexpr (sizeof(T) == 16)                                                                 \
      asm volatile(op ".v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(at));                \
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

#define EP_STORE(name, op)                                                                         \
  template <class T> EP_API void name(T* at, typename __same<T>::type value) {                     \
    static_assert(16 % sizeof(T) == 0, "no store has this width");                                 \
    unsigned long long halves[2] = {};                                                             \
    __builtin_memcpy(halves, &value, sizeof value);                                                \
    if constexpr (sizeof(T) == 1)                                                                  \
      asm volatile(op ".u8 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory");                       \
    if constexpr (sizeof(T) == 2)                                                                  \
      asm volatile(op ".u16 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory");                      \
    if constexpr (sizeof(T) == 4)                                                                  \
      asm volatile(op ".u32 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory");                      \
    if constexpr (sizeof(T) == 8)                                                                  \
      asm volatile(op ".u64 [%0], %1;" ::"l"(at), "l"(halves[0]) : "memory");                      \
    if constexpr (sizeof(T) == 16)                                                                 \
      asm volatile(op ".v2.u64 [%0], {%1, %2};"                                                    \
                   ::"l"(at), "l"(halves[0]), "l"(halves[1]) : "memory");                          \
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
