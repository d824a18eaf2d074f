// The C library's functions that use whole runs of bytes tell of them first. A system call would
// fail on a protected page, and a long copy would be followed byte by byte.
#pragma GCC optimize "O2,no-optimize-sibling-calls"
#include "connection.h"

#include <dlfcn.h>

// A shorter copy is quicker to follow than to announce.
enum { LONG_COPY = 1024 };

static int overlaps(struct span span, word start, word length) {
  return length > 0 && start < span.to && start + length > span.from && !stand_in_is_asking;
}

// Each of these gives the number of announcements that it has made.
int stand_in_announce(word start, word length, word touch) {
  if (!overlaps(stand_in_protected, start, length)) return 0;
  ASK("hostTouches", start, length, touch);
  return 1;
}

static int announce_read(word start, word length, word shortest) {
  if (length >= shortest && stand_in_announce(start, length, READS)) return 1;
  if (!overlaps(stand_in_mapped, start, length)) return 0;
  for (word at = (start + 3) & ~3; at + 4 <= start + length; at += 4)
    if (*(uint32_t *)at == UNWRITTEN) return ASK("hostTouches", start, length, READS), 1;
  return 0;
}

static int announce_copy(word to, word from, word length) {
  int count = announce_read(from, length, LONG_COPY);
  return count + (length >= LONG_COPY && stand_in_announce(to, length, WRITES));
}

static int announce_pieces(word list, word count, word touch) {
  const word(*pieces)[2] = (const word(*)[2])list;
  int made = 0;
  for (int piece = 0; piece < (int)count; piece++)
    made += stand_in_announce(pieces[piece][0], pieces[piece][1], touch);
  return made;
}

// Defines the function under an assembler's name, since the C library's headers declare it too.
typedef word function(word, word, word, word, word, word);
#define ANNOUNCED_AS(name, announcement, call)                            \
  function announced_##name __asm__(#name);                               \
  word announced_##name(word a, word b, word c, word d, word e, word f) { \
    int has_opened_pages = announcement;                                  \
    word result = call;                                                   \
    if (has_opened_pages) ASK("hostStepped", 0);                          \
    return result;                                                        \
  }
#define ANNOUNCED(name, announcement) \
  static function *real_##name;       \
  ANNOUNCED_AS(name, announcement,    \
               (real_##name ?: (real_##name = dlsym(RTLD_NEXT, #name)))(a, b, c, d, e, f))

ANNOUNCED(read, stand_in_announce(b, c, WRITES))
ANNOUNCED(pread, stand_in_announce(b, c, WRITES))
ANNOUNCED(pread64, stand_in_announce(b, c, WRITES))
ANNOUNCED(recv, stand_in_announce(b, c, WRITES))
ANNOUNCED(readv, announce_pieces(b, c, WRITES))
ANNOUNCED(fread, stand_in_announce(a, b * c, WRITES))
ANNOUNCED(getrandom, stand_in_announce(a, b, WRITES))
ANNOUNCED(write, announce_read(b, c, 1))
ANNOUNCED(pwrite, announce_read(b, c, 1))
ANNOUNCED(pwrite64, announce_read(b, c, 1))
ANNOUNCED(send, announce_read(b, c, 1))
ANNOUNCED(writev, announce_pieces(b, c, READS))
ANNOUNCED(fwrite, announce_read(a, b * c, 1))
ANNOUNCED(memcmp, announce_read(a, c, LONG_COPY) + announce_read(b, c, LONG_COPY))

// `dlsym` may itself call these. The C library has each a second time, with a limit to check.
word limited_move(word, word, word, word) __asm__("__memmove_chk");
word limited_fill(word, word, word, word) __asm__("__memset_chk");
ANNOUNCED_AS(memcpy, announce_copy(a, b, c), limited_move(a, b, c, c))
ANNOUNCED_AS(memmove, announce_copy(a, b, c), limited_move(a, b, c, c))
ANNOUNCED_AS(memset, c >= LONG_COPY && stand_in_announce(a, c, WRITES), limited_fill(a, b, c, c))
