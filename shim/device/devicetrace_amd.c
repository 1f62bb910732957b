// The runtime delivers device records from a helper thread, which it ends, and waits for, whenever
// an offload image is unregistered: at exit, and when an offload library is closed.
#include "devicetrace_amd.h"

#include "../memory/ring.h"
#include "../source/source_elf.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

enum { NAP_US = 1000 };

static struct redirection unregistering = {.name = "__tgt_unregister_lib"};
static void (*before)(void);
static void (*after)(void);
static pid_t owner;
static THREAD_LOCAL bool is_program_thread;

// A forked child has no helper thread, and would wait for it for ever. It cannot use the parent's
// GPU either, so its images can stay registered.
static void unregister_image(void *image) {
  if (getpid() == owner) {
    before();
    ((void (*)(void *))unregistering.from)(image);
    after();
  }
}

// The helper thread spins, yielding, while it holds a buffer that it cannot finish: a full one with
// the record of a running kernel, or a flushed one that is not full. That would cost a whole core.
static int yield_or_nap(void) {
  if (is_program_thread) {
    return sched_yield();
  }
  int saved_errno = errno;
  usleep(NAP_US);
  errno = saved_errno;
  return 0;
}

void amd_note_program_thread(void) { is_program_thread = true; }

void amd_guard(void (*before_unregistering)(void), void (*after_unregistering)(void)) {
  static atomic_flag done = ATOMIC_FLAG_INIT;
  if (atomic_flag_test_and_set(&done)) {
    return;
  }
  owner = getpid();
  before = before_unregistering;
  after = after_unregistering;
  unregistering.to = (uintptr_t)unregister_image;
  elf_redirect("libomptarget", &unregistering, 1);
  elf_redirect_in((const void *)unregistering.from,
                  (struct redirection){"sched_yield", .from = (uintptr_t)sched_yield,
                                       .to = (uintptr_t)yield_or_nap});
}
