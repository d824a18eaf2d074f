// Our nvcc has g++ call one of these before each access, as it would for its thread sanitizer.
// Two kinds are told to the other end: a read that finds the pattern of unwritten memory, and any
// access to a flag whose page cannot be protected.
#pragma GCC optimize "O2,no-optimize-sibling-calls"
#include "connection.h"

static int is_unwritten(word address) {
  // The byte itself comes first, since a kernel may be using its neighbours.
  return *(volatile uint8_t *)address == (uint8_t)(UNWRITTEN >> address % 4 * 8) &&
         *(volatile uint32_t *)(address & ~3) == UNWRITTEN;
}

static inline __attribute__((always_inline)) void check(const volatile void *pointer, word touch) {
  word address = (word)pointer;
  int is_near_flags = address < stand_in_flags.to && address >= stand_in_flags.from;
  if (is_near_flags || ((touch == READS || touch == UPDATES) && is_unwritten(address))) {
    ASK("hostTouches", address, 1, touch);
    ASK("hostStepped", 0);
  }
}

// A structure is copied with its padding, and a field of 8 bytes is what makes most of that. So
// only the first word of every 8 bytes is looked at. All of an array's structures may have unset
// fields, so one on each page is enough to tell of.
void __tsan_read_range(void *start, word bytes) {
  static __thread word latest_page;
  word first = (word)start, page = first / PAGE_BYTES;
  for (word at = first; at < first + bytes && page != latest_page; at = (at | 7) + 1) {
    if (!is_unwritten(at)) continue;
    latest_page = page;
    ASK("hostTouches", first, bytes, READS);
    ASK("hostStepped", 0);
  }
}
void __tsan_read16(void *start) { __tsan_read_range(start, 16); }
void __tsan_write_range(void *start, word bytes) { check(start, WRITES); }
void __tsan_write16(void *start) { check(start, WRITES); }
void __tsan_vptr_update(void *start, void *table) {}
void __tsan_init(void) {}

// An atomic is replaced by its call. The strongest order serves for all.
#define ORDER __ATOMIC_SEQ_CST
void __tsan_atomic_thread_fence(int order) { __atomic_thread_fence(ORDER); }
void __tsan_atomic_signal_fence(int order) {}

#define UPDATE(bits, type, name)                                                                   \
  type __tsan_atomic##bits##_fetch_##name(type *cell, type value) {                                \
    return check(cell, UPDATES), __atomic_fetch_##name(cell, value, ORDER);                        \
  }
#define COMPARE(bits, type, name)                                                                  \
  int __tsan_atomic##bits##_compare_exchange_##name(type *cell, type *old, type value) {           \
    return check(cell, UPDATES), __atomic_compare_exchange_n(cell, old, value, 0, ORDER, ORDER);   \
  }
#define ACCESSES(bytes, bits, type)                                                                \
  void __tsan_read##bytes(void *cell) { check(cell, READS); }                                      \
  void __tsan_write##bytes(void *cell) { check(cell, WRITES); }                                    \
  type __tsan_atomic##bits##_load(type *cell) {                                                    \
    return check(cell, READS), __atomic_load_n(cell, ORDER);                                       \
  }                                                                                                \
  type __tsan_atomic##bits##_exchange(type *cell, type value) {                                    \
    return check(cell, SWAPS), __atomic_exchange_n(cell, value, ORDER);                            \
  }                                                                                                \
  void __tsan_atomic##bits##_store(type *cell, type value) {                                       \
    __tsan_atomic##bits##_exchange(cell, value);                                                   \
  }                                                                                                \
  UPDATE(bits, type, add) UPDATE(bits, type, sub) UPDATE(bits, type, and)                          \
  UPDATE(bits, type, or) UPDATE(bits, type, xor) UPDATE(bits, type, nand)                          \
  COMPARE(bits, type, strong) COMPARE(bits, type, weak)

ACCESSES(1, 8, uint8_t)
ACCESSES(2, 16, uint16_t)
ACCESSES(4, 32, uint32_t)
ACCESSES(8, 64, uint64_t)
