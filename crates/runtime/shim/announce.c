// The C library's functions that use whole runs of bytes tell of them first, and mark what they
// write. A system call would fail on a protected page, and a long copy would be followed byte by byte.
#pragma GCC optimize "O2,no-optimize-sibling-calls"
#include "marks.h"

#include <dlfcn.h>

// A shorter copy is quicker to follow than to announce.
enum { LONG_COPY = 1024 };

// One of the runs that `readv` and `writev` take.
struct piece { word start, length; };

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
  if (stand_in_is_asking || !first_unwritten(start, length)) return 0;
  ASK("hostTouches", start, length, READS);
  return 1;
}

static int announce_copy(word to, word from, word length) {
  int count = announce_read(from, length, LONG_COPY);
  return count + (length >= LONG_COPY && stand_in_announce(to, length, WRITES));
}

static int announce_pieces(word list, word count, word touch) {
  const struct piece *pieces = (void *)list;
  int made = 0;
  for (const struct piece *it = pieces; it < pieces + (int)count; it++)
    made += touch == READS ? announce_read(it->start, it->length, 1)
                           : stand_in_announce(it->start, it->length, touch);
  return made;
}

// A call that fails gives a negative length.
static void mark(word start, long length) {
  if (length > 0) mark_as_written(start, length);
}

static void mark_pieces(word list, long length) {
  for (const struct piece *it = (void *)list; length > 0; length -= it->length, it++)
    mark(it->start, length < (long)it->length ? length : it->length);
}

// Defines the function under an assembler's name, since the C library's headers declare it too.
typedef word function(word, word, word, word, word, word);
#define ANNOUNCED_AS(name, call, announcement, ...)                       \
  function announced_##name __asm__(#name);                               \
  word announced_##name(word a, word b, word c, word d, word e, word f) { \
    int has_opened_pages = announcement;                                  \
    word result = call;                                                   \
    __VA_ARGS__;                                                          \
    if (has_opened_pages) ASK("hostStepped", 0);                          \
    return result;                                                        \
  }
// After the announcement comes what is marked afterwards, if anything.
#define ANNOUNCED(name, ...)                                                                     \
  static function *real_##name;                                                                  \
  ANNOUNCED_AS(name, (real_##name ?: (real_##name = dlsym(RTLD_NEXT, #name)))(a, b, c, d, e, f), \
               __VA_ARGS__)

ANNOUNCED(read, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(pread, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(pread64, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(recv, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(readv, announce_pieces(b, c, WRITES), mark_pieces(b, result))
ANNOUNCED(fread, stand_in_announce(a, b * c, WRITES), mark(a, b * result))
ANNOUNCED(getrandom, stand_in_announce(a, b, WRITES), mark(a, result))
ANNOUNCED(write, announce_read(b, c, 1))
ANNOUNCED(pwrite, announce_read(b, c, 1))
ANNOUNCED(pwrite64, announce_read(b, c, 1))
ANNOUNCED(send, announce_read(b, c, 1))
ANNOUNCED(writev, announce_pieces(b, c, READS))
ANNOUNCED(fwrite, announce_read(a, b * c, 1))
ANNOUNCED(memcmp, announce_read(a, c, LONG_COPY) + announce_read(b, c, LONG_COPY))

// With `_FORTIFY_SOURCE`, which Ubuntu sets, a program calls these in their place.
ANNOUNCED(__read_chk, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(__pread_chk, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(__pread64_chk, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(__recv_chk, stand_in_announce(b, c, WRITES), mark(b, result))
ANNOUNCED(__fread_chk, stand_in_announce(a, c * d, WRITES), mark(a, c * result))

// `dlsym` may itself call these. The C library has each a second time, with a limit to check.
word limited_move(word, word, word, word) __asm__("__memmove_chk");
word limited_fill(word, word, word, word) __asm__("__memset_chk");
ANNOUNCED_AS(memcpy, limited_move(a, b, c, c), announce_copy(a, b, c), mark(a, c))
ANNOUNCED_AS(memmove, limited_move(a, b, c, c), announce_copy(a, b, c), mark(a, c))
ANNOUNCED_AS(memset, limited_fill(a, b, c, c), c >= LONG_COPY && stand_in_announce(a, c, WRITES),
             mark(a, c))
