// The running softmax, on scores that lie in registers as the tensor cores leave them.
#pragma once

#include <float.h>

// 1 / sqrt(128), times log2(e), since the card has an instruction for powers of two.
constexpr float SCALE = 0.08838835f * 1.442695f;

// `exp2f`, without the extra steps that it takes for tiny results. Those become 0.
__device__ inline float power_of_two(float exponent) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

// A thread has cells in two rows, and shares each row with three other lanes.
__device__ int row_of(int cell) { return cell / 2 % 2; }

__device__ float max_of_row(float own) {
  own = fmaxf(own, __shfl_xor_sync(~0u, own, 1));
  return fmaxf(own, __shfl_xor_sync(~0u, own, 2));
}

__device__ float sum_of_row(float own) {
  own += __shfl_xor_sync(~0u, own, 1);
  return own + __shfl_xor_sync(~0u, own, 2);
}

// The softmax of those two rows, as far as the keys have come.
struct Softmax {
  float largest[2] = {-FLT_MAX, -FLT_MAX};
  float total[2] = {0, 0};

  // Turns more scores into weights. If a maximum grows, all that was added up so far must shrink.
  template <typename Sums>
  __device__ void weigh(Sums& scores, Sums& sums) {
    float own[2] = {-FLT_MAX, -FLT_MAX}, shrink[2];
#pragma unroll
    for (int cell = 0; cell < scores.COUNT; ++cell)
      own[row_of(cell)] = fmaxf(own[row_of(cell)], scores.cells[cell]);

    for (int row = 0; row < 2; ++row) {
      float new_largest = fmaxf(largest[row], max_of_row(own[row]) * SCALE);
      shrink[row] = power_of_two(largest[row] - new_largest);
      total[row] *= shrink[row];
      largest[row] = new_largest;
    }
#pragma unroll
    for (int cell = 0; cell < sums.COUNT; ++cell) sums.cells[cell] *= shrink[row_of(cell)];

#pragma unroll
    for (int cell = 0; cell < scores.COUNT; ++cell) {
      scores.cells[cell] = power_of_two(scores.cells[cell] * SCALE - largest[row_of(cell)]);
      total[row_of(cell)] += scores.cells[cell];
    }
  }

  // Only now is the total known, so the division comes last.
  template <typename Sums>
  __device__ void finish(Sums& sums) {
    float share[2] = {1 / sum_of_row(total[0]), 1 / sum_of_row(total[1])};
#pragma unroll
    for (int cell = 0; cell < sums.COUNT; ++cell) sums.cells[cell] *= share[row_of(cell)];
  }
};
