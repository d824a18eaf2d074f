// A spare is a sleeping copy of the program, made just before something that could go another way.
// Later it makes a copy of itself for each way to try. Those trials are sealed: they take no input
// from the real run, and can change nothing outside their own memory.
#include "connection.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_OUTPUT_BYTES = 16 << 20 };
enum { FAILED, IS_THE_REAL_RUN, IS_A_TRIAL };

// Gives this process its own place in each file that it reads. All else leads to /dev/null.
static int detach_files(int kept_from) {
  for (int file = 0; file < kept_from; file++) {
    struct stat facts;
    if (fstat(file, &facts)) continue;
    int is_input = S_ISREG(facts.st_mode) && (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int own = is_input ? open(path, O_RDONLY) : open("/dev/null", O_RDWR);
    if (is_input) lseek(own, lseek(file, 0, SEEK_CUR), SEEK_SET);
    if (own < 0 || dup2(own, file) < 0) return 0;
    close(own);
  }
  return 1;
}

// One more than the highest file that is open.
static int count_files(void) {
  DIR *files = opendir("/proc/self/fd");
  int count = 0;
  if (!files) return -1;
  for (struct dirent *file; (file = readdir(files));)
    if (atoi(file->d_name) >= count) count = atoi(file->d_name) + 1;
  closedir(files);
  return count;
}

// A trial that opens a file to write gets /dev/null instead.
static int nowhere;

static void on_opening_to_write(int number, siginfo_t *facts, void *context) {
  mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
  registers->gregs[REG_RAX] = dup(nowhere);
#elif defined(__aarch64__)
  registers->regs[0] = dup(nowhere);
#endif
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(what) BPF_STMT(BPF_RET | BPF_K, what)
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, count)
#define ALLOW(name) SKIP_UNLESS(BPF_JEQ, SYS_##name, 1), ANSWER(SECCOMP_RET_ALLOW)
#define DEPENDS(name, argument, test, value, then, otherwise)                              \
  SKIP_UNLESS(BPF_JEQ, SYS_##name, 4), LOAD(args[argument]), SKIP_UNLESS(test, value, 1), \
      ANSWER(then), ANSWER(otherwise)

static int is_sealed;

// The address sanitizer asks this before it looks for leaks, which it cannot do in a trial.
int __lsan_is_turned_off(void) { return is_sealed; }

// From here on, the system refuses every call that is not listed.
static int seal(void) {
  const unsigned REFUSE = SECCOMP_RET_ERRNO | ENOSYS;
  struct sock_filter rules[] = {
      LOAD(nr),
      ALLOW(read), ALLOW(pread64), ALLOW(readv), ALLOW(write), ALLOW(writev), ALLOW(lseek),
      ALLOW(close), ALLOW(dup), ALLOW(fstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(getcwd),
      ALLOW(getdents64), ALLOW(sendto), ALLOW(recvfrom),
      ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise), ALLOW(brk),
      ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
      ALLOW(futex), ALLOW(set_robust_list), ALLOW(rseq), ALLOW(sched_yield),
      ALLOW(sched_getaffinity), ALLOW(clock_gettime), ALLOW(clock_nanosleep), ALLOW(getrusage),
      ALLOW(getrandom), ALLOW(getpid), ALLOW(gettid), ALLOW(exit), ALLOW(exit_group),
      DEPENDS(clone, 0, BPF_JSET, CLONE_THREAD, SECCOMP_RET_ALLOW, REFUSE),
      DEPENDS(tgkill, 0, BPF_JEQ, getpid(), SECCOMP_RET_ALLOW, REFUSE),
      DEPENDS(openat, 2, BPF_JSET, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC, SECCOMP_RET_TRAP,
              SECCOMP_RET_ALLOW),
      ANSWER(REFUSE),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  struct sigaction action = {.sa_sigaction = on_opening_to_write, .sa_flags = SA_SIGINFO};
  nowhere = open("/dev/null", O_RDWR);
  is_sealed = 1;
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES});
  return !sigaction(SIGSYS, &action, NULL) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
         !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

// Runs a trial whenever it is told to, for at most so many seconds. Only a trial returns from it.
static word serve_as_spare(const char *socket, int files) {
  stand_in_take_over_call(0);
  // The connection must not take the number of a file that the trial replaces.
  for (int file = 0; file < files; file++)
    if (fcntl(file, F_GETFD) < 0) open("/dev/null", O_RDWR);
  stand_in_connect_to(socket);
  for (word seconds = ASK("spareIsReady", 0); seconds > 0;) {
    int output = memfd_create("output", 0), status = 0;
    pid_t trial = fork();
    if (trial == 0) {
      stand_in_take_over_call(1);
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      signal(SIGALRM, SIG_DFL);
      alarm(seconds);
      if (detach_files(files) && dup2(output, 1) > 0 && dup2(output, 2) > 0 && seal())
        return IS_A_TRIAL;
      _exit(1);
    }
    if (trial < 0 || waitpid(trial, &status, 0) < 0) break;
    word length = lseek(output, 0, SEEK_END);
    void *text = mmap(NULL, length, PROT_READ, MAP_PRIVATE, output, 0);
    seconds = ASK("trialEnded", status, (word)text, length);
    close(output);
  }
  _exit(0);
}

word stand_in_leave_spare(const char *socket) {
  // The spare is a grandchild, so that the program's own `wait` never meets it.
  pid_t child = fork();
  if (child == 0) {
    int files = count_files();
    signal(SIGCHLD, SIG_DFL);
    if (files < 0 || !detach_files(files)) _exit(1);
    pid_t spare = fork();
    if (spare != 0) _exit(spare < 0);
    return serve_as_spare(socket, files);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && !status ? IS_THE_REAL_RUN : FAILED;
}
