// Our nvcc has g++ call one of these before each access, as it would for its thread sanitizer.
// A store leaves its marks. Two kinds of access are told to the other end: a read of unwritten
// memory, and any access to a flag whose page cannot be protected.
#pragma GCC optimize "O2,no-optimize-sibling-calls"
#include "marks.h"

static void tell(word start, word length, word touch) {
  ASK("hostTouches", start, length, touch);
  ASK("hostStepped", 0);
}

// A structure may be copied with its padding and its unset fields. So the other end hears of the
// bytes around such a hole too. All of an array's structures may have one, so once a page is enough.
static void tell_of_structure(word first, word end, word hole) {
  enum { AROUND = 128 };
  static __thread word latest_page;
  if (latest_page == hole / PAGE_BYTES) return;
  latest_page = hole / PAGE_BYTES;
  if (first < hole - AROUND) first = hole - AROUND;
  if (end > hole + AROUND) end = hole + AROUND;
  tell(first, end - first, READS);
}

INLINE void look_for_holes(word start, word bytes, word touch) {
  word hole = first_unwritten(start, bytes);
  if (hole == start && bytes <= sizeof(word) && is_unwritten(start + bytes - 1))
    tell(start, bytes, touch);
  else if (hole)
    tell_of_structure(start, start + bytes, hole);
}

INLINE void check(void *pointer, word bytes, word touch) {
  word start = (word)pointer;
  if (start < stand_in_flags.to && start >= stand_in_flags.from) tell(start, 1, touch);
  if (!is_mapped(start)) return;
  if (touch == READS || touch == UPDATES) look_for_holes(start, bytes, touch);
  if (touch != READS) mark_as_written(start, bytes);
}

#define ACCESSES(bytes)                                                                            \
  void __tsan_read##bytes(void *start) { check(start, bytes, READS); }                             \
  void __tsan_write##bytes(void *start) { check(start, bytes, WRITES); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
void __tsan_read_range(void *start, word bytes) { check(start, bytes, READS); }
void __tsan_write_range(void *start, word bytes) { check(start, bytes, WRITES); }
void __tsan_vptr_update(void *start, void *table) { check(start, sizeof table, WRITES); }
void __tsan_init(void) {}

// An atomic is replaced by its call. The strongest order serves for all.
#define ORDER __ATOMIC_SEQ_CST
#define CHECK(cell, touch) check(cell, sizeof *cell, touch)
void __tsan_atomic_thread_fence(int order) { __atomic_thread_fence(ORDER); }
void __tsan_atomic_signal_fence(int order) {}

#define UPDATE(bits, type, name)                                                                   \
  type __tsan_atomic##bits##_fetch_##name(type *cell, type value) {                                \
    return CHECK(cell, UPDATES), __atomic_fetch_##name(cell, value, ORDER);                        \
  }
#define COMPARE(bits, type, name)                                                                  \
  int __tsan_atomic##bits##_compare_exchange_##name(type *cell, type *old, type value) {           \
    return CHECK(cell, UPDATES), __atomic_compare_exchange_n(cell, old, value, 0, ORDER, ORDER);   \
  }
#define ATOMICS(bits, type)                                                                        \
  type __tsan_atomic##bits##_load(type *cell) {                                                    \
    return CHECK(cell, READS), __atomic_load_n(cell, ORDER);                                       \
  }                                                                                                \
  type __tsan_atomic##bits##_exchange(type *cell, type value) {                                    \
    return CHECK(cell, SWAPS), __atomic_exchange_n(cell, value, ORDER);                            \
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
    CHECK(cell, touch);                                                                            \
    wide old = 0, seen;                                                                            \
    while ((seen = swap_if_equal(cell, old, result)) != old) old = seen;                           \
    return old;                                                                                    \
  }
#define WIDE_COMPARE(name)                                                                         \
  int __tsan_atomic128_compare_exchange_##name(wide *cell, wide *old, wide value) {                \
    wide expected = *old;                                                                          \
    return CHECK(cell, UPDATES), (*old = swap_if_equal(cell, expected, value)) == expected;        \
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
