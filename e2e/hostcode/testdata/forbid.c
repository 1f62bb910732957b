// Runs a command under a seccomp filter that refuses perf_event_open, or kills whoever calls it.
//
//     forbid refuse|kill|kill-thread|trap COMMAND...
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 3) {
    return 2;
  }
  unsigned verdict = strcmp(argv[1], "kill") == 0          ? SECCOMP_RET_KILL_PROCESS
                     : strcmp(argv[1], "kill-thread") == 0 ? SECCOMP_RET_KILL_THREAD
                     : strcmp(argv[1], "trap") == 0        ? SECCOMP_RET_TRAP
                                                           : SECCOMP_RET_ERRNO | EPERM;
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, verdict),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) {
    execv(argv[2], argv + 2);
  }
  perror("forbid");
  return 2;
}
