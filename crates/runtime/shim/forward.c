// The program's end of the connection. Every CUDA call sends its name and its raw arguments, and
// then carries out orders ("read these bytes", "write those") until it is told what to return.
#include "connection.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#include <unwind.h>

enum { FRAMES = 32, PAUSE_MICROSECONDS = 200 };
enum {
  RETURN, ASK_AGAIN, READ, WRITE, MAP, RELEASE, PROTECT, CALL, START_CALLBACK_THREAD, PRINT,
  HEAP_BLOCK, LEAVE_SPARE, EXIT
};

struct call {
  word process, thread, arguments[ARGUMENTS], depth;
  struct { word instruction, stack; } frames[FRAMES];
  char name[96];
};

volatile struct span stand_in_protected, stand_in_flags;
volatile word stand_in_cuda_calls;
__thread int stand_in_is_asking;
word (*stand_in_heap_bytes_from)(word address);

static int connection = -1;
static pid_t connected_process;
// Recursive, so that a crash inside a call ends the program and does not hang it.
static pthread_mutex_t one_call_at_a_time = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char scratch[4096];

static void give_up(const char *why) {
  fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
  fflush(NULL);
  _exit(1);
}

void stand_in_connect_to(const char *path) {
  struct sockaddr_un address = {AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(connection, (struct sockaddr *)&address, sizeof address))
    give_up("this was built for the simulator, and runs only under the `episodes exec` that built "
            "it. To run it anywhere else, clean the build and build it again");
  connected_process = getpid();
}

// The socket is named after this library's source, so that another release is never reached.
static void connect_once(void) {
  if (connected_process == getpid()) return;
  const char *folder = getenv("SIMULATED_GPU_FOLDER");
  snprintf(scratch, sizeof scratch, "%s/%s", folder ? folder : "", SOCKET_NAME);
  stand_in_connect_to(scratch);
  stand_in_start_watching();
}

// Sends or receives bytes. A bad pointer does not crash a system call: it gives EFAULT. Then the
// rest goes through `scratch`, so that both ends stay in step, and the result is 0.
static word transfer(int call, void *start, word length) {
  word valid = 1;
  for (word done = 0; done < length;) {
    char *at = valid ? (char *)start + done : scratch;
    word size = valid || length - done < sizeof scratch ? length - done : sizeof scratch;
    long moved = syscall(call, connection, at, size, call == SYS_sendto ? MSG_NOSIGNAL : 0, 0, 0);
    if (moved > 0) done += moved;
    else if (moved < 0 && errno == EFAULT) valid = 0;
    else if (moved == 0 || errno != EINTR) give_up("the simulated GPU has gone");
  }
  return valid;
}
static word send_bytes(void *start, word length) { return transfer(SYS_sendto, start, length); }
static word take_bytes(void *start, word length) { return transfer(SYS_recvfrom, start, length); }

// Through the program's own `stdout`, so that the text keeps its place among the program's.
static word print(word length) {
  for (word size; length > 0; length -= size) {
    size = length < sizeof scratch ? length : sizeof scratch;
    take_bytes(scratch, size);
    fprintf(stdout, "%.*s", (int)size, scratch);
  }
  return 1;
}

static word call(const word function[4]) {
  return ((word (*)(word, word, word))function[0])(function[1], function[2], function[3]);
}

static void *run_callback(void *unused) {
  word function[4];
  ASK("callbackBegins", (word)function);
  call(function);
  ASK("callbackEnds", 0);
  return NULL;
}

static __thread int has_queued_callback;

static word start_callback_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_callback, NULL)) give_up("cannot start a thread");
  has_queued_callback = 1;
  return !pthread_detach(thread);
}

static word carry_out(const word order[6]) {
  word a = order[1], b = order[2];
  switch (order[0]) {
    case READ: return send_bytes((void *)a, b);
    case WRITE: return take_bytes((void *)a, b);
    case MAP: return stand_in_map(a);
    case RELEASE: return stand_in_release(a, b);
    case PROTECT: return stand_in_protect(a, b, order[3]);
    case CALL: return call(order + 1);
    case START_CALLBACK_THREAD: return start_callback_thread();
    case PRINT: return print(a);
    case HEAP_BLOCK: return stand_in_heap_bytes_from ? stand_in_heap_bytes_from(a) : UINT64_MAX;
    case LEAVE_SPARE: take_bytes(scratch, a); return stand_in_leave_spare(scratch);
    default: fflush(NULL); _exit(1);
  }
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *argument) {
  struct call *call = argument;
  // But for a frame that a signal interrupted, the address is that of the next instruction.
  int is_exact;
  word instruction = _Unwind_GetIPInfo(frame, &is_exact);
  call->frames[call->depth].instruction = instruction - !is_exact;
  call->frames[call->depth].stack = _Unwind_GetCFA(frame);
  return ++call->depth < FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

word stand_in_ask(const char *name, const word arguments[ARGUMENTS]) {
  // A spare keeps the number of the thread that it is a copy of.
  static __thread word thread;
  if (!thread) thread = syscall(SYS_gettid);
  int programs_errno = errno;
  stand_in_is_asking++;
  struct call call = {getpid(), thread};
  memcpy(call.arguments, arguments, sizeof call.arguments);
  strncpy(call.name, name, sizeof call.name - 1);
  if (stand_in_heap_bytes_from) _Unwind_Backtrace(note_frame, &call);

  word order[6];
  do {
    pthread_mutex_lock(&one_call_at_a_time);
    stand_in_cuda_calls += strncmp(name, "host", 4) != 0;
    connect_once();
    send_bytes(&call, sizeof call);
    while (take_bytes(order, sizeof order), order[0] != RETURN && order[0] != ASK_AGAIN) {
      word result = carry_out(order);
      send_bytes(&result, sizeof result);
    }
    stand_in_protected = (struct span){order[2], order[3]};
    stand_in_flags = (struct span){order[4], order[5]};
    pthread_mutex_unlock(&one_call_at_a_time);
    // A call that has to wait lets other threads call meanwhile.
    if (order[0] == ASK_AGAIN) usleep(PAUSE_MICROSECONDS);
  } while (order[0] == ASK_AGAIN);
  stand_in_is_asking--;
  errno = programs_errno;
  if (has_queued_callback) has_queued_callback = 0, ASK("callbackIsQueued", 0);
  return order[1];
}

void stand_in_hold_calls(int holds) {
  (holds ? pthread_mutex_lock : pthread_mutex_unlock)(&one_call_at_a_time);
}

// The end of the program must not cut another thread's call in two. A spare shares the connection.
__attribute__((destructor)) static void let_no_other_thread_call(void) {
  if (connected_process == getpid()) pthread_mutex_lock(&one_call_at_a_time);
}

word stand_in_forward(const char *name, word first, va_list rest) {
  word arguments[ARGUMENTS] = {first};
  for (int index = 1; index < ARGUMENTS; index++) arguments[index] = va_arg(rest, word);
  return stand_in_ask(name, arguments);
}

// After `fork`, the lock belongs to a thread of the other process.
void stand_in_take_over_call(int is_in_call) {
  one_call_at_a_time = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  connected_process = getpid();
  if (is_in_call) pthread_mutex_lock(&one_call_at_a_time);
}

// Some programs find the driver's functions through these two. All versions of a function are
// answered alike, so either name will do.
int cuGetProcAddress_v2(const char *name, void **function, int version, word flags, int *missing) {
  enum { PER_THREAD_STREAM = 2 };
  static const char *const SUFFIXES[] = {"_v2_ptsz", "_ptsz", "_v2", ""};
  int first = flags & PER_THREAD_STREAM ? 0 : 2;
  if (version < 12000 && !strcmp(name, "cuGetProcAddress")) first = 3;
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *function = NULL;
  for (int suffix = first; suffix < 4 && !*function; suffix++) {
    char whole[128];
    snprintf(whole, sizeof whole, "%s%s", name, SUFFIXES[suffix]);
    *function = dlsym(driver, whole);
  }
  if (missing) *missing = !*function;
  return 0;
}

int cuGetProcAddress(const char *name, void **function, int version, word flags) {
  return cuGetProcAddress_v2(name, function, version, flags, NULL);
}
