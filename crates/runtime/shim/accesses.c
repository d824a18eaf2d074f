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

static int is_near_flags(word address) {
  return address < stand_in_flags.to && address >= stand_in_flags.from;
}

static inline __attribute__((always_inline)) void check(const volatile void *pointer, word touch) {
  word address = (word)pointer;
  if (is_near_flags(address) || ((touch == READS || touch == UPDATES) && is_unwritten(address))) {
    ASK("hostTouches", address, 1, touch);
    ASK("hostStepped", 0);
  }
}

// A structure may be copied with its padding and its unset fields. So the other end hears of the
// bytes around such a word too. All of an array's structures may have one, so once a page is enough.
static void tell_of_structure(word first, word end, word unwritten) {
  enum { AROUND = 128 };
  static __thread word latest_page;
  if (latest_page == unwritten / PAGE_BYTES) return;
  latest_page = unwritten / PAGE_BYTES;
  if (first < unwritten - AROUND) first = unwritten - AROUND;
  if (end > unwritten + AROUND) end = unwritten + AROUND;
  ASK("hostTouches", first, end - first, READS);
  ASK("hostStepped", 0);
}

void __tsan_read_range(void *start, word bytes) {
  word first = (word)start, end = first + bytes;
  if (is_near_flags(first)) check(start, READS);
  for (word at = first; at < end; at = (at | 3) + 1)
    if (is_unwritten(at)) return tell_of_structure(first, end, at);
}
void __tsan_read1(void *cell) { check(cell, READS); }
void __tsan_read2(void *cell) { check(cell, READS); }
void __tsan_read4(void *cell) { check(cell, READS); }
void __tsan_read8(void *start) { __tsan_read_range(start, 8); }
void __tsan_read16(void *start) { __tsan_read_range(start, 16); }

// It does not replace the whole pattern, so see `stand_in_mark_as_written`.
static void check_narrow_store(void *cell) {
  word address = (word)cell;
  check(cell, WRITES);
  if (address < stand_in_mapped.to && address >= stand_in_mapped.from && is_unwritten(address))
    stand_in_mark_as_written(address);
}
void __tsan_write1(void *cell) { check_narrow_store(cell); }
void __tsan_write2(void *cell) { check_narrow_store(cell); }
void __tsan_write4(void *cell) { check(cell, WRITES); }
void __tsan_write8(void *cell) { check(cell, WRITES); }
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
#define ATOMICS(bits, type)                                                                        \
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

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)

// For 16 bytes the builtins above need libatomic, which may be missing. This one does not.
typedef unsigned __int128 wide;
#ifdef __x86_64__
__attribute__((target("cx16")))
#endif
static wide swap_if_equal(wide *cell, wide old, wide value) {
  return __sync_val_compare_and_swap(cell, old, value);
}
#define WIDE_UPDATE(name, touch, result)                                                           \
  wide __tsan_atomic128_##name(wide *cell, wide value) {                                           \
    check(cell, touch);                                                                            \
    wide old = 0, seen;                                                                            \
    while ((seen = swap_if_equal(cell, old, result)) != old) old = seen;                           \
    return old;                                                                                    \
  }
#define WIDE_COMPARE(name)                                                                         \
  int __tsan_atomic128_compare_exchange_##name(wide *cell, wide *old, wide value) {                \
    wide expected = *old;                                                                          \
    return check(cell, UPDATES), (*old = swap_if_equal(cell, expected, value)) == expected;        \
  }

WIDE_UPDATE(load, READS, old)
WIDE_UPDATE(store, SWAPS, value)
WIDE_UPDATE(exchange, SWAPS, value)
WIDE_UPDATE(fetch_add, UPDATES, old + value)
WIDE_UPDATE(fetch_sub, UPDATES, old - value)
WIDE_UPDATE(fetch_and, UPDATES, old & value)
WIDE_UPDATE(fetch_or, UPDATES, old | value)
WIDE_UPDATE(fetch_xor, UPDATES, old ^ value)
WIDE_UPDATE(fetch_nand, UPDATES, ~(old & value))
WIDE_COMPARE(strong)
WIDE_COMPARE(weak)
