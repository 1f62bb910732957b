#include "notice.h"

#include "setting.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 1024, BLOCKED_STDERR_MS = 200 };

// A closed pipe or a file at its size limit answers a write with a fatal signal.
static void write_without_signal(const char *line, size_t length) {
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
    sigdelset(&fatal, errno == EPIPE ? SIGXFSZ : SIGPIPE);
    sigtimedwait(&fatal, NULL, &(struct timespec){0});
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void notice(const char *format, ...) {
  if (setting_is("OMPTEL_LOG", "off")) {
    return;
  }
  int saved_errno = errno;
  char line[LINE_BYTES] = "omptel: ";
  size_t length = strlen(line);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line + length, sizeof line - length - 1, format, arguments);
  va_end(arguments);
  length = strlen(line);
  line[length++] = '\n';

  struct pollfd stderr_ready = {.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&stderr_ready, 1, BLOCKED_STDERR_MS) > 0) {
    write_without_signal(line, length);
  }
  errno = saved_errno;
}
