#include "tool.h"

#include "../callers/callers.h"
#include "../device/devicetime.h"
#include "../memory/memory.h"
#include "../memory/notice.h"
#include "../memory/plugin.h"
#include "../memory/ring.h"
#include "../memory/setting.h"
#include "../source/source.h"
#include "spawn.h"
#include "startup_shared.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_DECLARATIONS = 64, MAX_DECLARED_TEXT = 128 };

struct plan tool_plan;
static char library_folder[PATH_MAX], start_folder[PATH_MAX];
static bool uses_tsc;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool is_forked;
static pid_t first_process;

// What the runtime says only once, and so must be said again to a forked child's sidecar.
static struct declaration {
  struct record record;
  char text[MAX_DECLARED_TEXT];
} declarations[MAX_DECLARATIONS];
static _Atomic unsigned declaration_count;

// At load, because the library's name may be relative and the program may change directory.
__attribute__((constructor)) static void find_library(void) {
  int saved_errno = errno;
  Dl_info self;
  if (dladdr(library_folder, &self) != 0 && realpath(self.dli_fname, library_folder) != NULL) {
    *strrchr(library_folder, '/') = '\0';
  }
  errno = saved_errno;
}

bool tool_path(char path[PATH_MAX], const char *relative) {
  return snprintf(path, PATH_MAX, "%s/%s", library_folder, relative) < PATH_MAX;
}

static void put_declaration(const struct declaration *declaration) {
  writer_put(writer_current(), &declaration->record, MARGIN_TO_END, declaration->text,
             strnlen(declaration->text, MAX_DECLARED_TEXT));
}

void tool_declare(unsigned kind, int code, const char *text) {
  struct declaration declaration = {.record = {.kind = (uint8_t)kind, .code = code}};
  if (text != NULL) {
    memcpy(declaration.text, text, strnlen(text, MAX_DECLARED_TEXT));
  }
  put_declaration(&declaration);
  unsigned index = atomic_fetch_add(&declaration_count, 1);
  if (index < MAX_DECLARATIONS) {
    declarations[index] = declaration;
  }
}

// Most children only call exec or exit, so a child gets a sidecar of its own at its first event.
static void after_fork_in_child(void) {
  is_forked = true;
  once = (pthread_once_t)PTHREAD_ONCE_INIT;
  rings_forget(tool_start);
}

static void begin_tracing(void) {
  callers_are_on = tool_plan.flags & PLAN_CALLERS;
  pause_keeps_sites = tool_plan.flags & PLAN_STEP_LINE;
  if (is_forked ? is_paused() : tool_plan.flags & PLAN_PAUSED) {
    pause_from_start();
  }
  for (unsigned i = 0; i < declaration_count && i < MAX_DECLARATIONS; i++) {
    put_declaration(&declarations[i]);
  }
  if (!is_forked) {
    first_process = getpid();
    pthread_atfork(NULL, NULL, after_fork_in_child);
  }
}

static void connect_to_sidecar(void) {
  bool has_stderr = fcntl(STDERR_FILENO, F_GETFD) >= 0; // else our own descriptors may land there
  struct memory memory;
  const char *failure = memory_create(&memory);
  if (failure != NULL) {
    notice("cannot create the shared memory (%s); the program runs untraced", failure);
    return;
  }
  uses_tsc = memory.header->uses_tsc;
  memory.header->forked_from = first_process;
  memcpy(memory.header->parents_run_id, tool_plan.run_id, RUN_ID_BYTES);
  if (getcwd(start_folder, sizeof start_folder) == NULL) {
    *start_folder = '\0';
  }
  static char sidecar[PATH_MAX]; // too large for a small stack
  failure = tool_path(sidecar, "../bin/omptel")
                ? spawn_sidecar(sidecar, memory.descriptor, has_stderr, &tool_plan)
                : "its path is too long";
  close(memory.descriptor);
  if (failure != NULL) {
    notice("cannot start the sidecar %s (%s); the program runs untraced", sidecar, failure);
  } else if ((tool_plan.flags & PLAN_TRACE) != 0 && !rings_open(memory.header)) {
    notice("cannot open the shared memory (%s); the program runs untraced", strerror(errno));
  }
  if (rings_are_open()) {
    begin_tracing();
  } else {
    munmap(memory.header, memory.bytes);
  }
}

static void start(void) {
  int saved_errno = errno;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  // The sidecar knows every reason not to trace. This one is worth not starting it for.
  if (!setting_is("OTEL_SDK_DISABLED", "true")) {
    connect_to_sidecar();
  }
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
}

bool tool_start(void) {
  pthread_once(&once, start);
  return rings_are_open();
}

static void finish(int exit_status, void *unused) {
  (void)unused;
  if (!rings_are_open()) {
    return;
  }
  // The flush that exit does next; in glibc it closes nothing. A launcher may kill the program
  // during our wait, and its results must be out by then.
  (void)fcloseall();
  rings_close(exit_status, mpi_state_at_exit(), tool_plan.exit_timeout_ms);
}

// Other libraries' destructors may still offload. A handler that is registered while the
// destructors run comes after all of them, and is told the exit status.
__attribute__((destructor)) static void finish_last(void) {
  if (!rings_are_open()) {
    return;
  }
  devicetime_flush();
  if (on_exit(finish, NULL) != 0) {
    finish(0, NULL);
  }
}

static uint64_t plugin_ticks(void) { return clock_ticks(uses_tsc); }

static bool plugin_put(const struct record *record, enum margin margin, const char *text,
                       size_t length) {
  return writer_put(writer_current(), record, margin, text, length);
}

static bool plugin_repeat(uint64_t identity, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                          uint64_t e, uint64_t f) {
  struct writer *writer = writer_current();
  struct record record = {.looping = LOOPING,
                          .kind = (uint8_t)(identity >> 16),
                          .flags = (uint8_t)(identity >> 24),
                          .code = (int32_t)(identity >> 32),
                          .words = {a, b, c, d, e, f}};
  if (!writer_has_space_at_hand(writer, 1) || !writer_expects(writer, &record)) {
    return false;
  }
  record.time = writer_now(writer);
  writer_add_time(writer, &record);
  return true;
}

static void plugin_note_code(const void *address) { source_note_code(writer_current(), address); }

static void plugin_count_lost(void) { rings_tally(TALLY_OTHER, 0); }

static const uint64_t *plugin_position(void) { return &writer_current()->written; }

EXPORTED const struct plugin_host *omptel_internal_attach(unsigned layout_version) {
  static const struct plugin_host host = {
      .ticks = plugin_ticks,
      .put = plugin_put,
      .repeat = plugin_repeat,
      .note_code = plugin_note_code,
      .find_callers = callers_find,
      .count_lost = plugin_count_lost,
      .paused = &pause_flag,
      .control = pause_control,
      .position = plugin_position,
      .path = tool_path,
      .plan = &tool_plan,
      .start_folder = start_folder,
  };
  return layout_version == LAYOUT_VERSION && tool_start() ? &host : NULL;
}
