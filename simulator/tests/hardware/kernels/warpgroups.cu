// `wgmma` and `setmaxnreg`. Shared memory is full of small whole numbers, so that no sum is
// rounded, and a descriptor may point anywhere in it. Each thread writes a hash of its sums.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "test.cuh"

constexpr int WORDS = 10 * 1024;
enum Swizzle { NONE, BYTES_128, BYTES_64, BYTES_32 };

// Where an operand lies, in bytes.
struct Layout {
  Swizzle swizzle;
  unsigned start, leading, stride, base_offset;
  __device__ Layout(Swizzle swizzle, unsigned start, unsigned leading, unsigned stride,
                    unsigned base_offset = 0)
      : swizzle(swizzle), start(start), leading(leading), stride(stride),
        base_offset(base_offset) {}
};

// A word that is full of numbers from -4 to 3.
template <typename Element>
__device__ unsigned numbers(unsigned seed) {
  Element elements[4 / sizeof(Element)];
  seed *= 0x9e3779b1;
  for (Element& element : elements) element = Element(int(seed >> 29) - 4), seed <<= 3;
  unsigned word;
  memcpy(&word, elements, 4);
  return word;
}

// Fills shared memory, and returns its address.
template <typename Element>
__device__ unsigned fill(const unsigned* in) {
  __shared__ alignas(1024) unsigned words[WORDS];
#pragma unroll 1
  for (int i = threadIdx.x; i < WORDS; i += THREADS)
    words[i] = numbers<Element>(in[(i + ME) % 2039] ^ i * i);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  return shared_address(words);
}

__device__ unsigned long long describe(unsigned words, Layout layout) {
  using Wide = unsigned long long;
  return (words + layout.start) / 16 | Wide(layout.leading / 16) << 16 |
         Wide(layout.stride / 16) << 32 | Wide(layout.base_offset) << 49 |
         Wide(layout.swizzle) << 62;
}

#define FOUR_SUMS(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define SUMS_4 FOUR_SUMS(0)
#define SUMS_12 SUMS_4, FOUR_SUMS(4), FOUR_SUMS(8)
#define SUMS_40 \
  SUMS_12, FOUR_SUMS(12), FOUR_SUMS(16), FOUR_SUMS(20), FOUR_SUMS(24), FOUR_SUMS(28), \
      FOUR_SUMS(32), FOUR_SUMS(36)
#define D_4 "%7, %8, %9, %10"
#define D_12 D_4 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define D_40 \
  D_12 ", %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35" \
       ", %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46"
#define FROM_SHARED "%0"
#define FROM_REGISTERS "{%2, %3, %4, %5}"

// One `wgmma` into `count` registers. Block 0 adds to them, and block 1 writes over them.
#define PRODUCT(name, Element, Sum, count, shape_and_types, source_of_a, last, a_lies, b_lies)     \
  TEST(name) {                                                                                     \
    unsigned words = fill<Element>(in), adds = blockIdx.x == 0, a[4], d[count];                    \
    unsigned long long a_at = describe(words, a_lies), b_at = describe(words, b_lies);             \
    for (int i = 0; i < 4; ++i) a[i] = numbers<Element>(in[i * ALL + ME]);                         \
    for (int i = 0; i < count; ++i) d[i] = numbers<Sum>(in[ME] + i);                               \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %6, 0; wgmma.fence.sync.aligned;\n"         \
                 "wgmma.mma_async.sync.aligned." shape_and_types " {" D_##count "}, "              \
                 source_of_a ", %1, adds" last ";\n"                                               \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"             \
                 : "+l"(a_at), "+l"(b_at), "+r"(a[0]), "+r"(a[1]), "+r"(a[2]), "+r"(a[3]),         \
                   "+r"(adds), SUMS_##count :: "memory");                                          \
    out[ME] = hash<Sum>(d);                                                                        \
  }

// Zero and minus zero count as one.
template <typename Sum, int COUNT>
__device__ unsigned hash(const unsigned (&d)[COUNT]) {
  Sum sums[COUNT * 4 / sizeof(Sum)];
  memcpy(sums, d, sizeof(sums));
  unsigned hash = 0;
  for (Sum sum : sums) hash = 31 * hash + int(sum);
  return hash;
}

// Each swizzle, with rows along K and with rows along M and N. The last two numbers say which.
#define LAYOUTS(name, transposed, a_lies, b_lies)                                              \
  PRODUCT(name, __nv_bfloat16, float, 40, "m64n80k16.f32.bf16.bf16", FROM_SHARED,        \
          ", 1, 1, " transposed, a_lies, b_lies)
LAYOUTS(along_k_plain, "0, 0", Layout(NONE, 16, 128, 256), Layout(NONE, 9008, 2064, 144))
LAYOUTS(along_k_32, "0, 0", Layout(BYTES_32, 256, 0, 256), Layout(BYTES_32, 8192, 4096, 768))
LAYOUTS(along_k_64, "0, 0", Layout(BYTES_64, 32, 16, 512), Layout(BYTES_64, 8704, 4096, 1536))
LAYOUTS(along_k_128, "0, 0", Layout(BYTES_128, 96, 16, 1024), Layout(BYTES_128, 8224, 512, 3072))
LAYOUTS(across_k_plain, "1, 1", Layout(NONE, 16, 128, 256), Layout(NONE, 9008, 2064, 144))
LAYOUTS(across_k_32, "1, 1", Layout(BYTES_32, 256, 512, 256), Layout(BYTES_32, 8192, 768, 4096))
LAYOUTS(across_k_64, "1, 1", Layout(BYTES_64, 0, 1024, 512), Layout(BYTES_64, 8704, 1536, 8192))
LAYOUTS(across_k_128, "1, 1", Layout(BYTES_128, 0, 0, 1024), Layout(BYTES_128, 8192, 8192, 3072))
LAYOUTS(only_b_across_k, "0, 1", Layout(BYTES_64, 0, 16, 512), Layout(BYTES_128, 8192, 8192, 1024))

// Operands that do not start where the swizzle's pattern does.
LAYOUTS(off_the_pattern, "0, 0", Layout(BYTES_128, 384, 16, 1152), Layout(BYTES_64, 9408, 16, 640))
LAYOUTS(off_the_row, "0, 0", Layout(BYTES_128, 112, 16, 1024), Layout(BYTES_32, 9232, 16, 256))
LAYOUTS(off_the_row_across_k, "1, 1", Layout(BYTES_128, 192, 16, 1024),
        Layout(BYTES_64, 9248, 2048, 512))
LAYOUTS(base_offset_128, "0, 0", Layout(BYTES_128, 384, 16, 1024, 3),
        Layout(BYTES_128, 9216, 16, 1024, 6))
LAYOUTS(base_offset_64_and_32, "0, 0", Layout(BYTES_64, 384, 16, 512, 3),
        Layout(BYTES_32, 9344, 16, 256, 5))

// Each type, and each scale, with A from both places.
#define TYPES(name, Element, Sum, count, shape_and_types, last, last_from_registers)       \
  PRODUCT(name, Element, Sum, count, shape_and_types, FROM_SHARED, last,                   \
          Layout(BYTES_128, 32, 16, 1024), Layout(BYTES_64, 8192, 16, 512))                \
  PRODUCT(name##_from_registers, Element, Sum, count, shape_and_types, FROM_REGISTERS,     \
          last_from_registers, Layout(NONE, 0, 0, 0), Layout(NONE, 8192, 128, 256))
TYPES(brains, __nv_bfloat16, float, 4, "m64n8k16.f32.bf16.bf16", ", -1, 1, 0, 0", ", 1, -1, 1")
TYPES(halves, __half, float, 12, "m64n24k16.f32.f16.f16", ", -1, -1, 0, 0", ", -1, 1, 0")
TYPES(half_sums, __half, __half, 12, "m64n48k16.f16.f16.f16", ", 1, -1, 0, 0", ", 1, 1, 0")
TYPES(tensor_floats, float, float, 12, "m64n24k8.f32.tf32.tf32", ", 1, 1", ", -1, 1")
TYPES(e4m3, __nv_fp8_e4m3, float, 12, "m64n24k32.f32.e4m3.e4m3", ", 1, 1", ", 1, -1")
TYPES(e5m2, __nv_fp8_e5m2, __half, 4, "m64n16k32.f16.e5m2.e5m2", ", 1, 1", ", 1, 1")
TYPES(bytes, signed char, int, 12, "m64n24k32.s32.s8.s8", "", "")
TYPES(mixed_bytes, signed char, int, 4, "m64n8k32.s32.u8.s8", "", "")

// Several products in flight: two on the same sums, and a group that the first wait leaves alone.
// The warpgroup gives some of its registers away first, and takes them back.
extern "C" __global__ void __launch_bounds__(THREADS, 8) groups_in_flight(unsigned* out,
                                                                         const unsigned* in) {
  unsigned words = fill<__nv_bfloat16>(in), d[4] = {}, e[4] = {};
  auto start = [=](unsigned (&d)[4], unsigned step) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16"
                 " {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                 : SUMS_4
                 : "l"(describe(words, Layout(BYTES_128, 32 * step, 16, 1024))),
                   "l"(describe(words, Layout(BYTES_128, 8192 + 32 * step, 16, 1024))));
  };
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  __syncthreads();
  asm volatile("setmaxnreg.inc.sync.aligned.u32 56;");
  asm volatile("wgmma.fence.sync.aligned;"
               : SUMS_4, "+r"(e[0]), "+r"(e[1]), "+r"(e[2]), "+r"(e[3]));
  start(d, 0);
  start(d, 1);
  asm volatile("wgmma.commit_group.sync.aligned;");
  start(e, 2);
  asm volatile("wgmma.commit_group.sync.aligned;");
  asm volatile("wgmma.wait_group.sync.aligned 1;" : SUMS_4);
  out[ME] = hash<float>(d);
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+r"(e[0]), "+r"(e[1]), "+r"(e[2]), "+r"(e[3]));
  out[ALL + ME] = hash<float>(e);
}
