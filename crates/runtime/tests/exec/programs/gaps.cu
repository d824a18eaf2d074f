// The host fills a long buffer of managed memory, and leaves a gap of less than a word.
#include <algorithm>
#include <fstream>
#include <thread>

#include "cases.h"

constexpr int COUNT = 40000;

template <class Cell> Cell *managed(int count) {
  Cell *cells;
  cudaMallocManaged(&cells, count * sizeof(Cell));
  return cells;
}

template <class Cell> __global__ void add_up(const Cell *cells, int count, int *total) {
  int sum = 0;
  for (int at = threadIdx.x; at < count; at += blockDim.x) sum += cells[at];
  atomicAdd(total, sum);
}

template <class Cell> int use_on_the_gpu(const Cell *cells, int count) {
  int *total = zeros(1);
  add_up<<<1, 32>>>(cells, count, total);
  printf("%d\n", fetch(total) % 1000);
  return 0;
}

CASE(last_half) {
  short *cells = managed<short>(COUNT);
  for (int at = 0; at < COUNT - !mended; at++) cells[at] = at;
  return use_on_the_gpu(cells, COUNT);
}

CASE(alpha_of_each_pixel) {
  uchar4 *pixels = managed<uchar4>(COUNT);
  for (int at = 0; at < COUNT; at++) {
    pixels[at].x = pixels[at].y = pixels[at].z = at;
    if (mended) pixels[at].w = 255;
  }
  return use_on_the_gpu(&pixels->x, 4 * COUNT);
}

CASE(short_fill) {
  char *bytes = managed<char>(COUNT);
  memset(bytes, 1, COUNT - 8);
  if (mended) std::fill_n(bytes + COUNT - 8, 8, '\xFF');
  else std::fill_n(bytes + COUNT - 8, 7, '\xFF');
  return use_on_the_gpu(bytes, COUNT);
}

CASE(short_read) {
  char *bytes = managed<char>(COUNT);
  volatile int size = COUNT - !mended;
  if (fread(bytes, 1, size, fopen("/dev/zero", "r")) != size) return 1;
  return use_on_the_gpu(bytes, COUNT);
}

CASE(gap_goes_to_a_file) {
  char *bytes = managed<char>(COUNT);
  for (int at = 0; at < COUNT - !mended; at++) bytes[at] = at;
  std::ofstream("/dev/null").write(bytes, COUNT);
  return 0;
}

// Each thread stores one byte of every word, and together they store the pattern.
CASE(threads_share_each_word) {
  char *bytes = managed<char>(COUNT);
  std::thread threads[4];
  for (int byte = 0; byte < 4; byte++)
    threads[byte] = std::thread([=] {
      for (int at = byte; at < COUNT - !mended; at += 4) bytes[at] = 0xFFFAFDB3 >> 8 * byte;
    });
  for (std::thread &thread : threads) thread.join();
  return use_on_the_gpu(bytes, COUNT);
}

__global__ void set_even(char *bytes) { bytes[2 * threadIdx.x] = 1; }

CASE(kernel_and_host_share_each_word) {
  char *bytes = managed<char>(COUNT);
  set_even<<<1, 32>>>(bytes);
  cudaDeviceSynchronize();
  for (int at = 1; at < 64; at += 2)
    if (mended || at != 33) bytes[at] = 1;
  for (int at = 0; at < 64; at++) printf("%d", bytes[at]);
  return 0;
}

// The C library reads the text, and checks nothing.
CASE(text_has_no_end) {
  char *text = managed<char>(COUNT + 2);
  for (int at = 0; at <= COUNT; at++) text[at] = 'a';
  if (mended) text[COUNT + 1] = 0;
  printf("%s!\n", text);
  return 0;
}

// g++ checks no access of these kinds.
#ifdef HIDDEN
struct Pixel { unsigned char red, green, blue; };
__attribute__((noinline)) Pixel grey(unsigned char level) { return {level, level, level}; }
__attribute__((noinline)) int blue_of(Pixel pixel) { return pixel.blue; }

CASE(passed_by_value) {
  Pixel *pixels = managed<Pixel>(2 * COUNT);
  for (int at = 0; at < 2 * COUNT - !mended; at++) pixels[at] = grey(at);
  // The result also fills the gap, so nothing is left to find afterwards.
  for (int at = 0; at < 2 * COUNT; at++) pixels[at] = grey(blue_of(pixels[at]));
  printf("%d\n", pixels[2 * COUNT - 1].blue);
  return 0;
}

CASE(past_the_end_of_a_string) {
  char *text = managed<char>(COUNT);
  memset(text, 1, COUNT - 6);
  sprintf(text + COUNT - 6, "%d", mended ? 12345 : 1234);
  return use_on_the_gpu(text, COUNT);
}
#endif
