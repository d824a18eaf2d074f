// Sees the host touch memory that it should leave alone. The other end protects such pages, so a
// touch is a segmentation fault, and it says whether the program can go on.
#include "connection.h"

#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

enum { UNKNOWN, READS, WRITES, UPDATES, SWAPS };
enum { CRASH, GO_ON, TAKE_ONE_STEP };

int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

// What the program itself wants done on a segmentation fault.
static struct sigaction programs_action;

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

// When the handler returns, the instruction runs again.
static void on_segmentation_fault(int number, siginfo_t *fault, void *context) {
  mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
  word address = (word)fault->si_addr;
  word answer = ASK("hostFault", address, kind_of_touch(cpu), instruction_of(cpu), (word)cpu);
  set_stepping(cpu, answer == TAKE_ONE_STEP);
  if (answer == CRASH) __sigaction(SIGSEGV, &programs_action, NULL);
}

// The touch was harmless and is over, so its page can be protected again.
static void on_step(int number, siginfo_t *trap, void *context) {
  if (trap->si_code != TRAP_TRACE) {
    __sigaction(SIGTRAP, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(SIGTRAP);
    return;
  }
  set_stepping(&((ucontext_t *)context)->uc_mcontext, 0);
  ASK("hostStepped", 0);
}

__attribute__((constructor(102))) static void start(void) {
  struct sigaction action = {.sa_sigaction = on_segmentation_fault, .sa_flags = SA_SIGINFO};
  __sigaction(SIGSEGV, &action, &programs_action);
  action.sa_sigaction = on_step;
  __sigaction(SIGTRAP, &action, NULL);
}

// Test frameworks catch crashes. They get only the real ones.
int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
  if (number != SIGSEGV) return __sigaction(number, action, before);
  struct sigaction old = programs_action;
  if (action) programs_action = *action;
  if (before) *before = old;
  return 0;
}

sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, before;
  return sigaction(number, &action, &before) ? SIG_ERR : before.sa_handler;
}

// ---- A system call does not fault on a protected page: it fails. So these ask first.

static void announce(word start, word length, word touch) {
  if (length > 0 && start < stand_in_protected_to && start + length > stand_in_protected_from)
    ASK("hostTouches", start, length, touch);
}

static void announce_pieces(word list, word count, word touch) {
  const word(*pieces)[2] = (const word(*)[2])list;
  for (int piece = 0; piece < (int)count; piece++)
    announce(pieces[piece][0], pieces[piece][1], touch);
}

// Defines the function under an assembler's name, since the C library's headers declare it too.
#define ANNOUNCED(name, announcement)                                           \
  word announced_##name(word, word, word, word, word, word) __asm__(#name);     \
  word announced_##name(word a, word b, word c, word d, word e, word f) {       \
    static word (*real)(word, word, word, word, word, word);                    \
    if (!real) real = dlsym(RTLD_NEXT, #name);                                  \
    announcement;                                                               \
    return real(a, b, c, d, e, f);                                              \
  }

ANNOUNCED(read, announce(b, c, WRITES))
ANNOUNCED(pread, announce(b, c, WRITES))
ANNOUNCED(pread64, announce(b, c, WRITES))
ANNOUNCED(recv, announce(b, c, WRITES))
ANNOUNCED(readv, announce_pieces(b, c, WRITES))
ANNOUNCED(fread, announce(a, b * c, WRITES))
ANNOUNCED(getrandom, announce(a, b, WRITES))
ANNOUNCED(write, announce(b, c, READS))
ANNOUNCED(pwrite, announce(b, c, READS))
ANNOUNCED(pwrite64, announce(b, c, READS))
ANNOUNCED(send, announce(b, c, READS))
ANNOUNCED(writev, announce_pieces(b, c, READS))
ANNOUNCED(fwrite, announce(a, b * c, READS))
