#include "tracing.h"

#include "functions.h"
#include "library.h"
#include "module.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

const struct plugin_host *host;
bool program_offloads;
_Atomic bool has_gap;
THREAD_LOCAL word omptel_internal_mpi_frame;

#define MEMBER(parameter) (offsetof(struct arguments, parameter) / sizeof(word))
const struct function functions[FUNCTIONS] = {
#define WRAP(Name, name, form, role, parts, ...)                                                   \
  {"MPI_" #Name, ROLE_##role,        PARTS_##parts,                                                \
   FORM_##form,  COUNT(__VA_ARGS__), {EACH(MEMBER, __VA_ARGS__)}},
#include "functions.def"
};

void tracing_put_text(uint8_t kind, int32_t code, const void *text, size_t length) {
  tracing_put(&(union draft){.record = {.kind = kind, .code = code}}, MARGIN_INSIDE_REGION, text,
              length);
}

bool tracing_put_in_full(uint64_t identity, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                         uint64_t e, uint64_t f, enum margin margin) {
  union draft draft = {.record = {.looping = LOOPING,
                                  .kind = (uint8_t)(identity >> 16),
                                  .flags = (uint8_t)(identity >> 24),
                                  .code = (int32_t)(identity >> 32),
                                  .words = {a, b, c, d, e, f}}};
  if (draft.record.kind == RECORD_MPI_BEGIN) { // a loop's code was noted in its first pass
    host->note_code((const void *)a);
  }
  return tracing_put(&draft, margin, NULL, 0);
}

static void report_blindness(enum mpi_sight sight) {
  const struct plugin_host *listener = omptel_internal_attach(LAYOUT_VERSION);
  if (listener != NULL) {
    listener->put(&(struct record){.kind = RECORD_MPI_WORLD, .code = sight}, MARGIN_TO_END, NULL,
                  0);
  }
}

void tracing_stand_aside(enum mpi_sight sight) {
  report_blindness(sight);
  host = NULL;
}

static bool find_offload_runtime(const struct module *module, void *unused) {
  (void)unused;
  program_offloads = module_symbol(module, "omp_target_alloc") != NULL;
  return program_offloads;
}

// A forked child is no rank, and MPI does not work in it.
static void stop_in_child(void) { host = NULL; }

static void start(void) {
  enum tracer tracer = library_open();
  if (tracer == TRACER_NONE) {
    report_blindness(SIGHT_OTHER_ABI);
  }
  host = tracer == TRACER_US ? omptel_internal_attach(LAYOUT_VERSION) : NULL;
  if (host == NULL) {
    return;
  }
  modules_visit(find_offload_runtime, NULL);

  pthread_atfork(NULL, NULL, stop_in_child);
  for (const struct function *f = functions; f < functions + FUNCTIONS; f++) {
    tracing_put_text(RECORD_MPI_FUNCTION, f->role, f->name, strlen(f->name));
  }
}

void tracing_start(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int saved_errno = errno;
  pthread_once(&once, start);
  errno = saved_errno;
}

__attribute__((destructor)) static void finish(void) {
  enum mpi_sight sight = library_sight_at_exit();
  if (sight != SIGHT_ALL) {
    report_blindness(sight);
  }
}
