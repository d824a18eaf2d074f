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

// Every page that is protected now lies between these.
extern volatile word stand_in_protected_from, stand_in_protected_to;

// Only a program that was built from source has this, from `heap.c`.
extern word (*stand_in_heap_bytes_from)(word address);

// For `spare.c`.
void stand_in_connect_to(const char *socket);
void stand_in_take_over_call(int is_in_call);
word stand_in_leave_spare(const char *socket);
