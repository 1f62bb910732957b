// Lets `omptel run` look at a process that used OpenMP or MPI before it is gone, to tell why it
// was not traced. launch/supervise is the other end.
#include "../tool/startup_shared.h"

#include <link.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { ANSWER_WAIT_MS = 1000 };

static struct sockaddr_un supervisor = {.sun_family = AF_UNIX};
static pid_t own_pid;

__attribute__((constructor)) static void note_supervisor(void) {
  const char *name = getenv("_OMPTEL_SUPERVISOR");
  if (name != NULL) { // an abstract address begins with a zero byte
    strncpy(supervisor.sun_path + 1, name, sizeof supervisor.sun_path - 2);
    own_pid = getpid();
  }
}

static int is_openmp_or_mpi(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)size, (void)unused;
  static const char *const starts[] = {"libomp.",  "libomp-",   "libgomp", "libiomp5",
                                       "libnvomp", "libcraymp", "libmpi"};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    if (strncmp(basename(info->dlpi_name), starts[i], strlen(starts[i])) == 0) {
      return 1;
    }
  }
  return 0;
}

__attribute__((destructor)) static void report_exit(void) {
  // A forked child is never traced, and that is no fault.
  if (getpid() != own_pid || dl_iterate_phdr(is_openmp_or_mpi, NULL) == 0) {
    return;
  }
  char message[64];
  int length = snprintf(message, sizeof message, "{\"Exiting\":{\"MPI\":%d}}", mpi_state_at_exit());
  socklen_t address_bytes =
      offsetof(struct sockaddr_un, sun_path) + 1 + strlen(supervisor.sun_path + 1);
  int link = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (link < 0) {
    return;
  }
  if (connect(link, (struct sockaddr *)&supervisor, address_bytes) == 0 &&
      send(link, message, length, MSG_NOSIGNAL) == length) {
    poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, ANSWER_WAIT_MS);
  }
  close(link);
}
