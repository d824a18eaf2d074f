
// Appended to a kernel's source, so that the compiler itself says what each parameter's type is.
namespace episodes_signature {
struct Type { unsigned char pointer, kind, bytes, lane_bytes; };
template <int Count> struct Types { Type each[Count + 1]; };
template <class T> using Any = const volatile T*;

// For each overload the last argument ranks it: an `int` is a better match for 0 than a `long`.
#define EPISODES_KIND(T, kind) \
  __device__ constexpr Type describe(Any<T>, int) { return {0, kind, sizeof(T), sizeof(T)}; }
EPISODES_KIND(float, 'f') EPISODES_KIND(double, 'f') EPISODES_KIND(bool, 'b')
EPISODES_KIND(char, 'i') EPISODES_KIND(signed char, 'i') EPISODES_KIND(unsigned char, 'u')
EPISODES_KIND(short, 'i') EPISODES_KIND(unsigned short, 'u')
EPISODES_KIND(int, 'i') EPISODES_KIND(unsigned, 'u')
EPISODES_KIND(long, 'i') EPISODES_KIND(unsigned long, 'u')
EPISODES_KIND(long long, 'i') EPISODES_KIND(unsigned long long, 'u')
#ifdef EPISODES_FLOAT16
EPISODES_KIND(__half, 'f') EPISODES_KIND(__nv_bfloat16, 'B')
#endif
__device__ constexpr Type describe(Any<void>, long) { return {0, 'v', 1, 1}; }

template <class T, int = sizeof(T)> __device__ constexpr Type describe(Any<T>, long) {
  return {0, __is_enum(T) ? 'i' : 's', sizeof(T) < 255 ? sizeof(T) : 255, alignof(T) < 4 ? alignof(T) : 4};
}
template <class T> __device__ constexpr Type describe(Any<T*>, int) { return {0, 'p', 8, 8}; }
template <class T, class Lane = decltype(T::x)> __device__ constexpr Type describe(Any<T>, int) {
  Type lane = describe(Any<Lane>(0), 0);
  return {0, lane.kind, sizeof(T) < 255 ? sizeof(T) : 255, lane.lane_bytes};
}

template <class T> struct Cell { using type = T; static constexpr int pointer = 1; };
template <class T> struct Cell<const T> { using type = T; static constexpr int pointer = 2; };
template <class T, decltype(sizeof 0) N> struct Cell<T[N]> : Cell<T> {};
template <class T, decltype(sizeof 0) N> struct Cell<const T[N]> : Cell<const T> {};

template <class T> __device__ constexpr Type parameter(T* const*, int) {
  Type cell = describe(Any<typename Cell<T>::type>(0), 0);
  return {Cell<T>::pointer, cell.kind, cell.bytes, cell.lane_bytes};
}
template <class T> __device__ constexpr Type parameter(T* __restrict__ const*, int) { return parameter((T* const*)0, 0); }
template <class T> __device__ constexpr Type parameter(const T*, long) { return describe(Any<T>(0), 0); }

// A reference is passed as a pointer.
template <class T> struct Passed { using type = T; };
template <class T> struct Passed<T&> { using type = T*; };

template <class... P> __device__ constexpr Types<sizeof...(P)> of(void (*)(P...)) {
  return {{parameter((const typename Passed<P>::type*)0, 0)..., {0, '.', 0, 0}}};
}
}

#define EPISODES_DESCRIBE(number, ...)                                                      \
  extern "C" {                                                                              \
  __device__ auto episodes_kernel_##number = __VA_ARGS__;                                   \
  __device__ auto episodes_types_##number = episodes_signature::of(decltype(__VA_ARGS__)()); \
  }
