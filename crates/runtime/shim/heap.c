// The sizes of the host's allocations, to notice a copy that runs past the end of one, or that uses
// one that was freed.
#include "connection.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

// A block may take any of a few slots. If all hold larger blocks, it is only left unchecked.
enum { SLOTS = 4093, CHOICES = 8 };
static struct block { word start, bytes; } blocks[SLOTS + CHOICES];
// The latest blocks that were freed, unless they have been given out again.
enum { FREED_BLOCKS = 16 };
static struct block freed[FREED_BLOCKS];
static unsigned freed_count;
static char busy;

static void lock(void) { while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) {} }
static void unlock(void) { __atomic_clear(&busy, __ATOMIC_RELEASE); }

static void *remember(void *start, size_t bytes) {
  struct block *slot = &blocks[(word)start % SLOTS];
  lock();
  struct block *smallest = slot;
  for (int choice = 1; choice < CHOICES; choice++)
    if (slot[choice].bytes < smallest->bytes) smallest = slot + choice;
  if (start && bytes >= smallest->bytes) *smallest = (struct block){(word)start, bytes};
  for (struct block *old = freed; old < freed + FREED_BLOCKS; old++)
    if (old->start <= (word)start + bytes && (word)start < old->start + old->bytes) old->bytes = 0;
  unlock();
  return start;
}

static void *forget(void *start) {
  struct block *slot = &blocks[(word)start % SLOTS], found = {0};
  lock();
  for (int choice = 0; choice < CHOICES; choice++)
    if (slot[choice].start == (word)start && slot[choice].bytes)
      found = slot[choice], slot[choice].bytes = 0;
  // A block that has its own pages goes back to the system, which may use them for anything.
  if (found.bytes && start < sbrk(0)) freed[freed_count++ % FREED_BLOCKS] = found;
  unlock();
  // It may be registered, and still in use by a copy.
  if (stand_in_announce(found.start, found.bytes < PAGE_BYTES ? 0 : found.bytes, WRITES))
    ASK("hostStepped", 0);
  return start;
}

void *malloc(size_t bytes) { return remember(__libc_malloc(bytes), bytes); }
void *calloc(size_t count, size_t size) {
  return remember(__libc_calloc(count, size), count * size);
}
void *realloc(void *start, size_t bytes) {
  return remember(__libc_realloc(forget(start), bytes), bytes);
}
void *aligned_alloc(size_t step, size_t bytes) {
  return remember(__libc_memalign(step, bytes), bytes);
}
void *memalign(size_t step, size_t bytes) { return aligned_alloc(step, bytes); }
void *valloc(size_t bytes) { return aligned_alloc(getpagesize(), bytes); }
int posix_memalign(void **start, size_t step, size_t bytes) {
  if (step < sizeof(void *) || step & (step - 1)) return EINVAL;
  return (*start = aligned_alloc(step, bytes)) ? 0 : ENOMEM;
}
void free(void *start) { __libc_free(forget(start)); }

// The bytes from an address to the end of its block: 0 if it was freed, and all ones if no block is
// known there.
static word bytes_from(word address) {
  word left = UINT64_MAX;
  lock();
  for (struct block *old = freed; old < freed + FREED_BLOCKS; old++)
    if (address - old->start < old->bytes) left = 0;
  for (int slot = 0; slot < SLOTS + CHOICES; slot++) {
    word offset = address - blocks[slot].start;
    if (offset < blocks[slot].bytes) left = blocks[slot].bytes - offset;
  }
  unlock();
  return left;
}

__attribute__((constructor(101))) static void start(void) {
  stand_in_heap_bytes_from = bytes_from;
  // A child process must not start with the lock held by a thread that it does not have.
  pthread_atfork(lock, unlock, unlock);
}
