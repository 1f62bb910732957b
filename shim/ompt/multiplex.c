#include "multiplex.h"

#include "../memory/layout.h"
#include "words.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EVENTS = 64 };
enum side { OURS, OTHERS, SIDES };

// Callbacks take only integers and pointers, eleven at most, so one type passes on any of them.
#define PARAMETERS                                                                                 \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,       \
      uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int any_callback(PARAMETERS);

static struct ompt_start_tool_result *tools[SIDES];
static ompt_function _Atomic callbacks[SIDES][EVENTS];
static int answers[EVENTS]; // the runtime's, to our registrations
static ompt_lookup runtime_lookup;
static ompt_set_callback runtime_set;

static uint64_t new_id(void) {
  static _Atomic uint64_t last;
  return ++last;
}

// A runtime calls no older callback if its EMI form is registered, as ours is. So the other
// tool's older ones are called from here, when LLVM would call them.
static void call_older_form(int event, PARAMETERS) {
  any_callback *older = (any_callback *)callbacks[OTHERS][event - OMPT_TARGET_EMI + OMPT_TARGET];
  if (event == OMPT_TARGET_EMI && f != 0) { // (kind, endpoint, device, task, _, target, code)
    ompt_data *target = (ompt_data *)f;
    *target = b & FLAG_BEGIN ? new_id() : *target;
    if (older != NULL) {
      older(a, b, c, d, *target, g, 0, 0, 0, 0, 0);
    }
  } else if (older != NULL && event == OMPT_TARGET_DATA_OP_EMI && a & FLAG_BEGIN) {
    older(c != 0 ? *(ompt_data *)c : 0, new_id(), e, f, g, h, i, j, k, 0,
          0); // (_, _, target, id, ...)
  } else if (older != NULL && event == OMPT_TARGET_SUBMIT_EMI && a & FLAG_BEGIN) {
    older(b != 0 ? *(ompt_data *)b : 0, new_id(), d, 0, 0, 0, 0, 0, 0, 0,
          0); // (_, target, id, teams)
  }
}

// Only omp_control_tool's callback has a result, and 0 is success.
static int call_both(int event, PARAMETERS) {
  int result = ((any_callback *)callbacks[OURS][event])(ARGUMENTS);
  any_callback *other = (any_callback *)callbacks[OTHERS][event];
  if (other != NULL) {
    int others_result = other(ARGUMENTS);
    return result == 0 ? 0 : others_result;
  }
  if (event >= OMPT_TARGET_EMI && event <= OMPT_TARGET_SUBMIT_EMI) {
    call_older_form(event, ARGUMENTS);
  }
  return result;
}

#define DEFINE_BOTH(event)                                                                         \
  static int both_##event(PARAMETERS) { return call_both(event, ARGUMENTS); }
#define NAME_BOTH(event) [event] = (ompt_function)both_##event,
OMPT_EVENTS(DEFINE_BOTH)
static const ompt_function both[EVENTS] = {OMPT_EVENTS(NAME_BOTH)};

static int set_ours(int event, ompt_function callback) {
  callbacks[OURS][event] = callback;
  return answers[event] = runtime_set(event, both[event]);
}

static int set_others(int event, ompt_function callback) {
  if (event < 0 || event >= EVENTS) {
    return runtime_set(event, callback);
  }
  callbacks[OTHERS][event] = callback;
  return callbacks[OURS][event] != NULL ? answers[event] : runtime_set(event, callback);
}

static int get_others(int event, ompt_function *callback) {
  *callback = event >= 0 && event < EVENTS ? callbacks[OTHERS][event] : NULL;
  return *callback != NULL;
}

static ompt_function look_up_ours(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (ompt_function)set_ours : runtime_lookup(name);
}

static ompt_function look_up_others(const char *name) {
  if (strcmp(name, "ompt_get_callback") == 0) {
    return (ompt_function)get_others;
  }
  return strcmp(name, "ompt_set_callback") == 0 ? (ompt_function)set_others : runtime_lookup(name);
}

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *unused) {
  (void)unused;
  runtime_lookup = lookup;
  runtime_set = (ompt_set_callback)lookup("ompt_set_callback");
  tools[OURS]->initialize(look_up_ours, initial_device, &tools[OURS]->tool_data);
  if (!tools[OTHERS]->initialize(look_up_others, initial_device, &tools[OTHERS]->tool_data)) {
    for (int event = 0; event < EVENTS; event++) {
      if (callbacks[OTHERS][event] != NULL) {
        set_others(event, NULL);
      }
    }
    tools[OTHERS] = NULL;
  }
  return 1;
}

static void finalize(ompt_data *unused) {
  (void)unused;
  for (int side = OTHERS; side >= OURS; side--) {
    if (tools[side] != NULL && tools[side]->finalize != NULL) {
      tools[side]->finalize(&tools[side]->tool_data);
    }
  }
}

struct ompt_start_tool_result *multiplex(struct ompt_start_tool_result *our_tool,
                                         struct ompt_start_tool_result *other_tool) {
  static struct ompt_start_tool_result pair = {initialize, finalize, 0};
  if (other_tool == NULL) {
    return our_tool;
  }
  tools[OURS] = our_tool;
  tools[OTHERS] = other_tool;
  words_are_shared = true;
  return &pair;
}

static struct ompt_start_tool_result *start_in(void *library, unsigned version,
                                               const char *runtime) {
  ompt_starter *start = (ompt_starter *)dlsym(library, "ompt_start_tool");
  return start != NULL ? start(version, runtime) : NULL;
}

static const void *module_of(const void *address) {
  Dl_info found;
  return dladdr(address, &found) != 0 ? found.dli_fbase : NULL;
}

struct ompt_start_tool_result *multiplex_start_other(unsigned version, const char *runtime,
                                                     const void *caller) {
  if (module_of(caller) != module_of(runtime) && module_of(caller) != module_of(tools)) {
    return NULL; // a tool that multiplexes by itself has this one as its client
  }
  // If this library is linked or preloaded, it may hide a linked tool.
  struct ompt_start_tool_result *tool = start_in(RTLD_NEXT, version, runtime);
  const char *rest = getenv("OMP_TOOL_LIBRARIES");
  while (tool == NULL && rest != NULL && *rest != '\0') {
    char path[PATH_MAX];
    int length = (int)strcspn(rest, ":");
    (void)snprintf(path, sizeof path, "%.*s", length, rest);
    rest += length + (rest[length] == ':');
    void *library = length > 0 ? dlopen(path, RTLD_LAZY) : NULL;
    if (library != NULL &&
        dlsym(library, "omptel_internal_attach") == NULL) { // no copy of this one
      tool = start_in(library, version, runtime);
    }
    if (library != NULL && tool == NULL) {
      dlclose(library);
    }
  }
  dlerror(); // the program must not find our failures there
  return tool;
}
