// Starts the sidecar so that the program cannot tell: no child, no SIGCHLD, no fork handlers,
// and no copy of its page tables.
#include "spawn.h"

#include "../memory/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  STACK_BYTES = 32 * 1024,
  PLAN_WAIT_MS = 5000,
  FIRST_SPARE_FD = 10,
  TIMER_SLACK_NS = 1000000
};

// glibc's other name for clone. Sanitizers intercept the usual one and take it for a fork.
extern int glibc_clone(int (*)(void *), void *, int, void *, ...) __asm__("__clone");

struct launch {
  const char *path;
  char program[PATH_MAX];
  char **environment;
  int memory;
  int answer;
  bool has_stderr;
  int error; // the children write it
  _Alignas(16) char stacks[2][STACK_BYTES];
};

// The children run in the program's memory, so they make system calls and nothing else.
#define IN_CHILD __attribute__((no_sanitize("address", "thread", "undefined")))

IN_CHILD static bool arrange_descriptors(const struct launch *launch) {
  long memory = syscall(SYS_fcntl, launch->memory, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
  long answer = syscall(SYS_fcntl, launch->answer, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
  long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC);
  null = syscall(SYS_fcntl, null, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
  if (memory < 0 || answer < 0 || null < 0) {
    return false;
  }
  syscall(SYS_dup3, launch->has_stderr ? STDERR_FILENO : null, FD_STDERR, 0);
  syscall(SYS_dup3, memory, FD_MEMORY, 0);
  syscall(SYS_dup3, answer, FD_PLAN, 0);
  // Whatever the Go runtime prints by itself would be pages, not one line.
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
    syscall(SYS_dup3, null, standard, 0);
  }
  return true;
}

IN_CHILD static int become_sidecar(void *argument) {
  struct launch *launch = argument;
  syscall(SYS_setsid); // else Ctrl-C or a kill of the process group takes it too
  if (!arrange_descriptors(launch)) {
    launch->error = EMFILE;
    return 1;
  }

  // A launcher may have pinned the program to one core. The kernel keeps us to the cpuset.
  static const cpu_set_t every_core = {{[0 ... sizeof(cpu_set_t) / sizeof(long) - 1] = ~0UL}};
  syscall(SYS_sched_setaffinity, 0, sizeof every_core, &every_core);

  // While the sidecar works, a thread of the Go runtime would otherwise wake every 20 µs.
  syscall(SYS_prctl, PR_SET_TIMERSLACK, TIMER_SLACK_NS, 0, 0, 0);

  char *arguments[] = {(char *)launch->path, "export", launch->program, NULL};
  syscall(SYS_execve, launch->path, arguments, launch->environment);
  launch->error = errno;
  return 1;
}

// Ends at once, which leaves the sidecar to init.
IN_CHILD static int fork_and_exit(void *argument) {
  struct launch *launch = argument;
  int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
  if (glibc_clone(become_sidecar, launch->stacks[1] + STACK_BYTES, flags, launch) < 0) {
    launch->error = errno;
  }
  return 0;
}

static char **environment_without_preload(void) {
  size_t count = 0;
  while (environ != NULL && environ[count] != NULL) {
    count++;
  }
  char **kept = (char **)calloc(count + 1, sizeof *kept);
  for (size_t from = 0, to = 0; kept != NULL && from < count; from++) {
    if (strncmp(environ[from], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0) {
      kept[to++] = environ[from];
    }
  }
  return kept;
}

static int start(struct launch *launch) {
  launch->environment = environment_without_preload();
  if (launch->environment == NULL) {
    return ENOMEM;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before); // no handler of the program may run in a child
  // With no exit signal, only a wait with __WCLONE sees this child.
  int child =
      glibc_clone(fork_and_exit, launch->stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch);
  if (child < 0) {
    launch->error = errno;
  } else {
    waitpid(child, NULL, __WCLONE);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  free((void *)launch->environment);
  return launch->error;
}

static const char *read_plan(int pipe, struct plan *plan) {
  struct pollfd answer = {.fd = pipe, .events = POLLIN};
  int ready = 0;
  // In slices, so that time during which the job was stopped does not count.
  for (uint64_t waited_us = 0; ready <= 0 && waited_us < PLAN_WAIT_MS * 1000ULL;) {
    uint64_t before = clock_ticks(false);
    ready = poll(&answer, 1, LONGEST_NAP_US / 1000);
    waited_us += clock_awake_us(before);
  }
  if (ready <= 0) {
    return "it gave no answer in 5 s";
  }
  ssize_t length = read(pipe, plan, sizeof *plan);
  if (length <= 0) {
    struct rlimit space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    return space.rlim_cur == RLIM_INFINITY ? "it ended at once"
                                           : "it ended at once; ulimit -v may be too low";
  }
  if (length != sizeof *plan || plan->version != LAYOUT_VERSION) {
    return "it belongs to a different release than this library";
  }
  return NULL;
}

const char *spawn_sidecar(const char *path, int memory, bool has_stderr, struct plan *plan) {
  static struct launch launch; // too large for a thread's stack, and used once in a process
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return strerror(errno);
  }
  if (readlink("/proc/self/exe", launch.program, sizeof launch.program - 1) < 0) {
    launch.program[0] = '\0';
  }
  launch.error = 0;
  launch.path = path;
  launch.memory = memory;
  launch.answer = ends[1];
  launch.has_stderr = has_stderr;
  int error = start(&launch);
  close(ends[1]);
  const char *failure = error != 0 ? strerror(error) : read_plan(ends[0], plan);
  close(ends[0]);
  return failure;
}
