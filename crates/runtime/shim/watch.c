// Sees the host touch memory that it should leave alone. The other end protects such pages, so a
// touch is a segmentation fault, and it says whether the program can go on.
#include "marks.h"

#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { CRASH, TAKE_ONE_STEP, GO_ON_FILLING };
// The other end's answer to a fault.
union answer { word whole; struct { uint32_t what_next, stored_bytes; }; };

int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

// What the program itself wants done on a segmentation fault.
static struct sigaction programs_action;
static int is_watching;

#ifdef __x86_64__
enum { WRITE_BIT = 2, TRAP_FLAG = 0x100 };
static word instruction_of(mcontext_t *cpu) { return cpu->gregs[REG_RIP]; }

// An instruction that writes may also use what was there: if it is atomic, adds or subtracts.
static word kind_of_touch(mcontext_t *cpu) {
  enum { LOCK = 0xF0, HALF_WIDTH = 0x66, REX = 0x40, EXCHANGE = 0x86, ADD = 0, SUBTRACT = 5 };
  if (!(cpu->gregs[REG_ERR] & WRITE_BIT)) return READS;
  const unsigned char *code = (void *)instruction_of(cpu);
  while (*code == HALF_WIDTH || (*code & 0xF0) == REX) code++;
  // The lowest bit gives the width. With a constant, the next byte tells the operation.
  int operation = code[1] >> 3 & 7;
  switch (*code & ~1) {
    case EXCHANGE: return SWAPS;
    case LOCK: case 0x00: case 0x28: case 0xFE: return UPDATES;  // add, sub, inc and dec
    case 0x80: case 0x82: return operation == ADD || operation == SUBTRACT ? UPDATES : WRITES;
    default: return WRITES;
  }
}

static void set_stepping(mcontext_t *cpu, int is_on) {
  cpu->gregs[REG_EFL] = is_on ? cpu->gregs[REG_EFL] | TRAP_FLAG : cpu->gregs[REG_EFL] & ~TRAP_FLAG;
}
#else
static word instruction_of(mcontext_t *cpu) { return 0; }
static word kind_of_touch(mcontext_t *cpu) { return UNKNOWN; }
static void set_stepping(mcontext_t *cpu, int is_on) {}
#endif

// The pages that the host is filling. Until the next CUDA call, a store to one of them need not be
// told, which makes it several times quicker.
enum { MOST_FILLED = 16 };
static struct filled { word page, call, is_closed; } filled[MOST_FILLED];
static unsigned filled_count;
// The instructions that fill them. Only the other end can tell how much each stores.
enum { MOST_STORES = 4096 };
static struct store { word instruction, bytes; } stores[MOST_STORES];
// What must be done after the step that is under way.
static __thread word page_to_close, holds_calls, must_tell;

word stand_in_protect(word start, word length, word rights) {
  for (struct filled *it = filled; it < filled + MOST_FILLED; it++)
    if (it->page - start < length) it->is_closed = rights == PROT_NONE;
  // A store that crosses into the next page is told after all. Then the other end has the last word.
  if (page_to_close - start < length) page_to_close = 0;
  return !mprotect((void *)start, length, rights);
}

static int is_being_filled(word page) {
  for (struct filled *it = filled; it < filled + MOST_FILLED; it++)
    if (it->page == page && it->is_closed && it->call == stand_in_cuda_calls) return 1;
  return 0;
}

// When the handler returns, the instruction runs again.
static void on_segmentation_fault(int number, siginfo_t *fault, void *context) {
  mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
  word address = (word)fault->si_addr, page = address - address % PAGE_BYTES;
  word touch = kind_of_touch(cpu), instruction = instruction_of(cpu);
  struct store *store = &stores[instruction % MOST_STORES];
  set_stepping(cpu, 1);
  stand_in_hold_calls(1);
  int is_known_store = touch == WRITES && store->instruction == instruction;
  if (is_known_store && !holds_calls && is_being_filled(page)) {
    // Other threads make no call until the page is closed again.
    holds_calls = 1;
    mprotect((void *)(page_to_close = page), PAGE_BYTES, PROT_READ | PROT_WRITE);
    mark_as_written(address, store->bytes);
    return;
  }

  union answer answer = {ASK("hostFault", address, touch, instruction, (word)cpu)};
  if (answer.what_next == GO_ON_FILLING) {
    filled[filled_count++ % MOST_FILLED] = (struct filled){page, stand_in_cuda_calls};
    *store = (struct store){instruction, answer.stored_bytes};
  }
  mark_as_written(address, answer.stored_bytes);
  stand_in_hold_calls(0);
  must_tell = 1;
  if (answer.what_next == CRASH) set_stepping(cpu, 0), __sigaction(SIGSEGV, &programs_action, NULL);
}

// The touch was harmless and is over, so its page can be protected again.
static void on_step(int number, siginfo_t *trap, void *context) {
  if (trap->si_code != TRAP_TRACE) {
    __sigaction(SIGTRAP, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(SIGTRAP);
    return;
  }
  set_stepping(&((ucontext_t *)context)->uc_mcontext, 0);
  if (page_to_close) mprotect((void *)page_to_close, PAGE_BYTES, PROT_NONE);
  if (holds_calls) stand_in_hold_calls(0);
  if (must_tell) ASK("hostStepped", 0);
  page_to_close = holds_calls = must_tell = 0;
}

void stand_in_start_watching(void) {
  if (is_watching) return;
  is_watching = 1;
  struct sigaction action = {.sa_sigaction = on_segmentation_fault, .sa_flags = SA_SIGINFO};
  __sigaction(SIGSEGV, &action, &programs_action);
  action.sa_sigaction = on_step;
  __sigaction(SIGTRAP, &action, NULL);
}

// Test frameworks catch crashes. They get only the real ones.
int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  if (number != SIGSEGV || !is_watching) return __sigaction(number, action, before);
  struct sigaction old = programs_action;
  if (action) programs_action = *action;
  if (before) *before = old;
  return 0;
}

sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, before;
  return sigaction(number, &action, &before) ? SIG_ERR : before.sa_handler;
}
