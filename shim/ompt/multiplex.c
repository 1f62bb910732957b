#include "multiplex.h"

#include "../memory/layout.h"
#include "words.h"

#include <dlfcn.h>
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

// It is unlike every id that this library records.
static uint64_t new_id(void) {
  static _Atomic uint64_t last = 1ULL << 62;
  return ++last;
}

// Without device_initialize a tool cannot trace a device, and without the EMI callbacks it never
// sees the words by which a device's records name their region and operation.
bool multiplex_leaves_devices_to_us(void) {
  return callbacks[OTHERS][OMPT_DEVICE_INITIALIZE] == NULL &&
         callbacks[OTHERS][OMPT_TARGET_EMI] == NULL &&
         callbacks[OTHERS][OMPT_TARGET_DATA_OP_EMI] == NULL &&
         callbacks[OTHERS][OMPT_TARGET_SUBMIT_EMI] == NULL;
}

// Puts our value in a word that the other tool does not use, for the device's records to carry.
static void fill_word(ompt_data *word, uint64_t if_unrecorded) {
  uint64_t ours = word_get(word);
  if (word != NULL) {
    *word = ours != 0 ? ours : if_unrecorded;
  }
}

static void fill_operation_word(int event, uintptr_t endpoint, uintptr_t third, uintptr_t fourth) {
  if (event != OMPT_TARGET_EMI && endpoint & FLAG_BEGIN && multiplex_leaves_devices_to_us()) {
    fill_word((ompt_data *)(event == OMPT_TARGET_SUBMIT_EMI ? third : fourth), UINT64_MAX);
  }
}

// A runtime calls no older callback if its EMI form is registered, as ours is. So the other
// tool's older ones are called from here, when LLVM would call them.
static void call_older_form(int event, PARAMETERS) {
  any_callback *older = (any_callback *)callbacks[OTHERS][event - OMPT_TARGET_EMI + OMPT_TARGET];
  if (event == OMPT_TARGET_EMI && f != 0) { // (kind, endpoint, device, task, _, target, code)
    ompt_data *target = (ompt_data *)f;
    if (b & FLAG_BEGIN) {
      fill_word(target, new_id());
    }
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
    fill_operation_word(event, a, c, d);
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

// A library that starts no tool is closed again.
static struct ompt_start_tool_result *start_library(const char *path, unsigned version,
                                                    const char *runtime) {
  void *library = path != NULL && *path != '\0' ? dlopen(path, RTLD_LAZY) : NULL;
  if (library == NULL) {
    return NULL;
  }
  bool is_omptel = dlsym(library, "omptel_internal_attach") != NULL;
  struct ompt_start_tool_result *tool = is_omptel ? NULL : start_in(library, version, runtime);
  if (tool == NULL) {
    dlclose(library);
  }
  return tool;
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
    size_t length = strcspn(rest, ":");
    char *path = strndup(rest, length);
    tool = start_library(path, version, runtime);
    free(path);
    rest += length + (rest[length] == ':');
  }
  // LLVM's last choice is Archer, without which ThreadSanitizer takes OpenMP's barriers for races.
  // The sanitizer wraps dlopen, so the library is sought in the same folders whoever asks for it.
  bool is_llvms =
      runtime != NULL && strstr(runtime, " OMP version") != NULL; // or Intel's copy of it
  if (tool == NULL && is_llvms && dlsym(RTLD_DEFAULT, "__tsan_init") != NULL) {
    tool = start_library("libarcher.so", version, runtime);
  }
  dlerror(); // the program must not find our failures there
  return tool;
}
