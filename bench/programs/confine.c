// Runs a command as on a full node: it and all that it starts have one core, and cannot leave it.
// Prints, on a line of its own after the command's output, the CPU seconds of all of them.
//
//     confine COMMAND...
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The sidecar widens its affinity to the cpuset, which only root could narrow. So that call is
// made to succeed and do nothing.
static int confine(void) {
  cpu_set_t core;
  CPU_ZERO(&core);
  CPU_SET(sched_getcpu(), &core);
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  return sched_setaffinity(0, sizeof core, &core) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

static double seconds(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(int argc, char **argv) {
  if (argc < 2 || confine() != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    perror("confine");
    return 2;
  }
  if (fork() == 0) {
    execvp(argv[1], argv + 1);
    _exit(127);
  }
  int failed = 0;
  for (int status; wait(&status) > 0;) {
    failed |= status != 0;
  }
  struct rusage usage;
  getrusage(RUSAGE_CHILDREN, &usage);
  printf("all %.6f\n", seconds(usage.ru_utime) + seconds(usage.ru_stime));
  return failed;
}
