// The checks that the build with no optimiser is given.

// A variable that is passed on stays in memory, where the simulator knows what was never written.
template <class Variable> __device__ void episodes_keep(Variable&) {}

// How many elements an array has. A pointer, which may hide an array's name, has no limit.
template <class Pointer> struct episodes_length { static constexpr long long value = -1; };
template <class Array> struct episodes_length<Array&> : episodes_length<Array> {};
template <class Element, decltype(sizeof 0) Length> struct episodes_length<Element[Length]> {
  static constexpr long long value = Length;
};

// This is a lambda so that a failure is shown on the line that has the index.
#define EPISODES_INDEX(array, name)                                                        \
  ([](long long episodes_index) {                                                          \
    constexpr long long episodes_end = episodes_length<decltype(array)>::value;            \
    if (episodes_end >= 0 && (episodes_index < 0 || episodes_index >= episodes_end))       \
      __assertfail("the index is inside the array " name, __FILE__, __LINE__, "", 1);      \
    return episodes_index;                                                                 \
  })
