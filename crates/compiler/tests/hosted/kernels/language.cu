// Structs, calls, jumps, variables and the functions of a warp.
#include "words.cuh"

struct Mixed {
  char letter;
  double weight;
  short pair[3];
  bool flag;
};

struct Large {
  unsigned cells[40];
};

__device__ __noinline__ Mixed changed(Mixed mixed, char by, bool flag) {
  mixed.letter += by;
  mixed.pair[by & 1] ^= 5;
  mixed.flag = flag;
  return mixed;
}

__device__ __noinline__ unsigned spoil(Large large, int at) { return large.cells[at]++ + 1; }

__global__ void structs(unsigned* out, const unsigned* in) {
  Words words(out, in);
  Mixed mixed = {words.take<char>(), 2.5, {words.take<short>(), 2, 3}, false};
  Mixed other = changed(mixed, words.take<char>(), mixed.letter > 0);
  words.put(other.letter, other.weight, other.pair[0], other.pair[1], other.flag, mixed.pair[1]);

  Large large = *(const Large*)words.in, zeros = {};
  int at = words.take<unsigned>() % 40;
  zeros.cells[at] = spoil(large, at);
  memset(large.cells, 7, at);
  memcpy(large.cells + 20, zeros.cells, at);
  words.put(large, zeros);
}

__device__ unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ unsigned twice(unsigned n) { return 2 * n; }
__device__ unsigned (*const FUNCTIONS[])(unsigned) = {fibonacci, twice};

struct Shape {
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__global__ void jumps(unsigned* out, const unsigned* in) {
  Words words(out, in);
  unsigned n = words.take<unsigned>(), a = 1, b = 2, c = 3;
  switch (n % 7) {
    case 0: words.put(10); break;
    case 3: words.put(11);
    case 5: words.put(12); break;
    default: words.put(n);
  }
  // The values change places, and the old one is used after the loop.
  unsigned before = 0;
  for (unsigned trip = 0; trip < n % 9; ++trip) {
    before = a;
    a = b, b = c, c = before + trip;
    if (c == 6) continue;
    if (c > 9) break;
  }
  Shape circle;
  Square square;
  const Shape* shape = n & 2 ? &circle : &square;
  words.put(a, b, c, before, FUNCTIONS[n & 1](n % 8), shape->corners());
  if (threadIdx.x == 3) printf("%d %s %.1f %llu\n", -3, "text", 2.5f, 1ull << 40);
}

__constant__ short PRIMES[] = {2, 3, 5, -7};
__device__ Mixed first = {'a', -1.5, {1, 2, 3}, true};
__device__ const short* second_prime = &PRIMES[1];
__device__ unsigned total;

__global__ void variables(unsigned* out, const unsigned* in) {
  Words words(out, in);
  __shared__ unsigned shared[64];
  const int table[] = {3, 1, 4, 1, 5, 9, 2, 6};
  unsigned n = words.take<unsigned>(), local[4] = {n, 1, 2, 3};
  shared[threadIdx.x] = n;
  atomicAdd(&total, n);
  __syncthreads();
  // One pointer that may be in any memory.
  const unsigned* anywhere = n % 3 == 0 ? shared + 5 : n % 3 == 1 ? local : in + 9;
  unsigned sum = 0;
  for (unsigned* cell = shared + n % 64; cell != shared + 64; ++cell) sum += *cell;
  words.put(anywhere[n % 4], sum, PRIMES[n % 4], *second_prime, table[n % 8], total);
  words.put(first.weight, first.pair[n % 3], first.flag, int(&shared[n % 64] - shared));
}

__global__ void warps(unsigned* out, const unsigned* in) {
  Words words(out, in);
  unsigned n = words.take<unsigned>(), all = ~0u;
  words.put(__shfl_sync(all, n, 3), __shfl_up_sync(all, n, 2), __shfl_down_sync(all, n, 5, 16));
  words.put(__shfl_xor_sync(all, double(n), 1), __ballot_sync(all, n & 1), __any_sync(all, n == 2));
  words.put(__all_sync(all, n > 0), __match_any_sync(all, n % 4), __activemask());
  words.put(__syncthreads_count(n & 1));
  words.put(__syncthreads_and(n != 77));
  words.put(__syncthreads_or(n == 1));
  __threadfence();

  // Assembly that writes a result before it has read all its operands, in a loop.
  unsigned a = n, b = 5;
  for (unsigned trip = 0; trip < n % 5; ++trip) {
    unsigned next;
    asm("{ add.u32 %0, %2, %3; xor.b32 %1, %1, %2; }" : "=&r"(next), "+r"(b) : "r"(a), "n"(3));
    a = next;
  }
  unsigned short low;
  asm("{ .reg .b16 high; mov.b32 {%0, high}, %1; }" : "=h"(low) : "r"(a));
  words.put(a, b, low);
}
