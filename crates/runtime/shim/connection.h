// What the parts of the stand-in share. `src/host/connection.rs` is the other end.
#pragma once
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>

typedef uint64_t word;

// No call has more words of arguments. Those that it does not have are junk that nobody looks at.
enum { ARGUMENTS = 24 };

// Sends a call, carries out orders until it is told what to return, and returns that.
word stand_in_ask(const char *name, const word arguments[ARGUMENTS]);
#define ASK(name, ...) stand_in_ask(name, (word[ARGUMENTS]){__VA_ARGS__})

// Defines a function that is only forwarded, unless another file defines it too.
// On Linux, arguments are passed alike whether or not a function names them, so this fits any call.
word stand_in_forward(const char *name, word first, va_list rest);
#define FORWARD(name)                                   \
  __attribute__((weak)) word name(word first, ...) {    \
    va_list rest;                                       \
    va_start(rest, first);                              \
    word result = stand_in_forward(#name, first, rest); \
    va_end(rest);                                       \
    return result;                                      \
  }

enum { PAGE_BYTES = 4096 };

// What the host does to an address.
enum { UNKNOWN, READS, WRITES, UPDATES, SWAPS };

// The smallest spans that hold every page that is protected now, every flag that is on another
// page, and all that CUDA has mapped.
extern volatile struct span { word from, to; } stand_in_protected, stand_in_flags, stand_in_mapped;

// Whether this thread is in a call. What the stand-in itself copies is not the program's doing.
extern __thread int stand_in_is_asking;

// The number of CUDA calls so far, and a way to keep other threads from making any call.
extern volatile word stand_in_cuda_calls;
void stand_in_hold_calls(int holds);

// From `announce.c`. If it gives 1, pages were opened, and `hostStepped` must follow.
int stand_in_announce(word start, word length, word touch);

// From `mapped.c`. Each gives 0 if it fails.
word stand_in_map(word length);
word stand_in_release(word address, word length);

// From `watch.c`.
void stand_in_start_watching(void);
word stand_in_protect(word start, word length, word rights);

// Only a program that was built from source has this, from `heap.c`.
extern word (*stand_in_heap_bytes_from)(word address);

// For `spare.c`.
void stand_in_connect_to(const char *socket);
void stand_in_take_over_call(int is_in_call);
word stand_in_leave_spare(const char *socket);
