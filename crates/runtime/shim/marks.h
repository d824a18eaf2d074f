// Tells which bytes of managed and pinned memory are unwritten. They hold a rare pattern, but a
// store may give them that very value. So each store that is seen also leaves a mark.
// `src/memory/marks.rs` is the other end.
#pragma once
#include "connection.h"

// These run at every access of the host, also where the optimiser is off.
#define INLINE static inline __attribute__((always_inline))

enum { WORD_BYTES = 4, WHOLE_WORD = 0b1111 };
static const uint32_t UNWRITTEN = 0xFFFAFDB3;

INLINE int is_mapped(word address) {
  return address < stand_in_mapped.to && address >= stand_in_mapped.from;
}

// Each word of that memory has a byte of marks, with a bit for each of its own bytes.
INLINE uint8_t *marks_of(word address) { return (uint8_t *)(address / WORD_BYTES); }
INLINE int mark_of(word address) { return 1 << address % WORD_BYTES; }

INLINE word end_of_mapped_run(word start, word length) {
  if (!is_mapped(start)) return start;
  return length < stand_in_mapped.to - start ? start + length : stand_in_mapped.to;
}

INLINE void mark_as_written(word start, word length) {
  for (word at = start, end = end_of_mapped_run(start, length); at < end;) {
    if (at % WORD_BYTES == 0 && end - at >= WORD_BYTES) {
      *marks_of(at) = WHOLE_WORD;
      at += WORD_BYTES;
    } else {
      // Another thread may be storing the next byte.
      if (!(*marks_of(at) & mark_of(at))) __sync_fetch_and_or(marks_of(at), mark_of(at));
      at++;
    }
  }
}

INLINE int holds_pattern(word address) {
  return *(volatile uint8_t *)address == (uint8_t)(UNWRITTEN >> address % WORD_BYTES * 8);
}

INLINE int is_unwritten(word address) {
  int marks = *marks_of(address);
  // The byte itself comes first, since a kernel may be using its neighbours.
  if (marks & mark_of(address) || !holds_pattern(address)) return 0;
  // A store that left no mark counts for its whole word.
  word first = address - address % WORD_BYTES;
  for (word at = first; at < first + WORD_BYTES; at++)
    if (!(marks & mark_of(at)) && !holds_pattern(at)) return 0;
  return 1;
}

// Gives 0 if there is none.
INLINE word first_unwritten(word start, word length) {
  for (word at = start, end = end_of_mapped_run(start, length); at < end;) {
    if (is_unwritten(at)) return at;
    int are_bytes_alike = *marks_of(at) == 0 || *marks_of(at) == WHOLE_WORD;
    at += are_bytes_alike ? WORD_BYTES - at % WORD_BYTES : 1;
  }
  return 0;
}
