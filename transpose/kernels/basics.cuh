// What every kernel file starts from. `README.md` in this folder is the guide to them all.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// A GPU has no instruction that divides. So the host turns each divisor into a multiplier and a
// shift, which give the same answer for every number below 2^31.
struct Divisor {
  u32 value, multiplier, shift;
};

__device__ inline int operator/(int number, Divisor by) {
  return (__umulhi(number, by.multiplier) + number) >> by.shift;
}

__device__ inline int operator%(int number, Divisor by) { return number - number / by * by.value; }

// A position in each of the two buffers, or a step in each. Both are in elements.
struct Offsets {
  i64 in, out;
};

// The PTX is made for the oldest cards, of compute capability 7.5. A line of it that starts with
// FROM_SM_80 or FROM_SM_90 is a comment there, and `src/ptx.rs` turns it into code for a card that
// is new enough. From 8.0 on, it turns a line that starts with BEFORE_SM_80 into a comment.
#define FROM_SM_80 "// from sm_80: "
#define FROM_SM_90 "// from sm_90: "
#define BEFORE_SM_80 "/* before sm_80: */ "

// From Hopper on, the host lets the card set up this launch while the kernel before it in the
// stream is still finishing. This waits until all that kernel's writes can be seen.
__device__ inline void wait_for_earlier_kernels() {
  asm volatile(FROM_SM_90 "griddepcontrol.wait;" ::: "memory");
}

// A kernel for tensors has much to work out before it touches any data. So it does that first, and
// then calls this. It also lets the next kernel start, to do the same while this one moves data.
// For matrices that is a loss: the early blocks crowd onto whichever SMs have room first.
__device__ inline void take_turn() {
  wait_for_earlier_kernels();
  asm volatile(FROM_SM_90 "griddepcontrol.launch_dependents;");
}

// Declares the entry point `name`, which calls `kernel<T, threads, ...>`. The host launches it with
// the same sizes, from `src/plan/kernel.rs`.
//
// An SM has 65,536 registers on every card, so a limit on a thread's registers keeps the occupancy
// up. `__launch_bounds__` cannot do that here: it asks for a number of blocks, and the assembler
// ignores it on a card whose SM holds fewer threads than that.
#define ENTRY(name, kernel, Job, T, threads, registers, ...)                             \
  extern "C" __global__ void __maxnreg__(registers) name(T* out, const T* in, Job job) { \
    __builtin_assume(threadIdx.x < threads);                                             \
    if constexpr (!Job::TAKES_TURN) wait_for_earlier_kernels();                          \
    kernel<T, threads, __VA_ARGS__>(out, in, job);                                       \
  }
