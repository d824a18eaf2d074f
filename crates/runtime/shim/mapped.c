// The memory that CUDA gives to the host. It lies in a part of the address space that nothing else
// uses, and so do its marks. No address is given twice.
#include "marks.h"

#include <sys/mman.h>

// So many bytes have a whole page of marks, even where a page has 64 KB.
enum { STEP_BYTES = WORD_BYTES << 16 };

volatile struct span stand_in_mapped;

static word in_steps(word length) { return (length + STEP_BYTES - 1) / STEP_BYTES * STEP_BYTES; }

static int map_at(word address, word length, int rights, int flags) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS;
  void *start = mmap((void *)address, length, rights, flags, -1, 0);
  if (start != MAP_FAILED && (word)start != address) munmap(start, length);
  return (word)start == address;
}

static int map_marks(word address, word length, int flags) {
  return map_at((word)marks_of(address), length / WORD_BYTES, PROT_READ | PROT_WRITE, flags);
}

word stand_in_map(word length) {
  if (!stand_in_mapped.to) {
    // The stack is at the top, and the program at two thirds. This is just past the middle.
    stand_in_mapped.from = in_steps((word)&length / 32 * 17);
    stand_in_mapped.to = stand_in_mapped.from;
  }
  word address = stand_in_mapped.to, bytes = in_steps(length);
  if (!map_at(address, bytes, PROT_READ | PROT_WRITE, 0)) return 0;
  if (!map_marks(address, bytes, 0)) return munmap((void *)address, bytes), 0;
  stand_in_mapped.to += bytes;
  return address;
}

// The addresses stay taken, so that a later use of them is noticed.
word stand_in_release(word address, word length) {
  word bytes = in_steps(length);
  return map_marks(address, bytes, MAP_FIXED) && map_at(address, bytes, PROT_NONE, MAP_FIXED);
}
