// The one type of the driver's header that kernels use. The host fills it in, and only TMA reads it.
#pragma once
#include "standard.cuh"

#if defined(__clang__) && __clang_major__ < 20
// An older clang gives each thread its own copy of a parameter, and TMA cannot read that.
#define EPISODES_TENSOR_MAP __attribute__((unavailable("a tensor map needs clang 20 or later, or NVRTC")))
#else
#define EPISODES_TENSOR_MAP
#endif

struct __align__(64) CUtensorMap_st { unsigned long long opaque[16]; };
typedef CUtensorMap_st CUtensorMap EPISODES_TENSOR_MAP;
