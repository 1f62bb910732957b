/* Spans of your own around the ones that omptel records. For C89 and later, and C++.
 *
 * There is nothing of omptel's to link (before glibc 2.34, add -ldl). Unless the program runs
 * with libomptel.so in OMP_TOOL_LIBRARIES, each call is a load and a branch. */
#ifndef OMPTEL_H
#define OMPTEL_H

#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Opens a span on this thread. Spans nest, and the name is copied. */
static __inline__ void omptel_span_begin(const char *name);
/* Closes this thread's innermost span. */
static __inline__ void omptel_span_end(void);
/* Set an attribute on this thread's innermost span; with none open, on the step or process. */
static __inline__ void omptel_set_int(const char *key, int64_t value);
static __inline__ void omptel_set_double(const char *key, double value);
static __inline__ void omptel_set_string(const char *key, const char *value);
/* Hangs this thread's next spans under a W3C traceparent. NULL undoes it. */
static __inline__ void omptel_set_parent(const char *traceparent);
/* Gives the open span as a W3C traceparent and returns 1. Untraced: an empty string, and 0. */
static __inline__ int omptel_get_traceparent(char out[56]);
/* Starts the next timestep's trace. Every rank calls it once a step, from one thread. */
static __inline__ void omptel_step(void);

#ifdef __cplusplus
namespace omptel {

/* A span that lasts as long as the object. */
class Span {
public:
  explicit Span(const char *name) { omptel_span_begin(name); }
  ~Span() { omptel_span_end(); }

private:
  Span(const Span &);
  Span &operator=(const Span &);
};

} // namespace omptel
#endif

/* The rest is how the calls find the library. Use none of it. */

/* Compiled programs depend on this order: members are only ever added, at the end. */
struct omptel_api {
  void (*span_begin)(const char *name);
  void (*span_end)(void);
  void (*set_int)(const char *key, int64_t value);
  void (*set_double)(const char *key, double value);
  void (*set_string)(const char *key, const char *value);
  void (*set_parent)(const char *traceparent);
  int (*get_traceparent)(char *out);
  void (*step)(void);
};

static __inline__ void *omptel_find_entry_(const char *library, int flags) {
  void *handle = dlopen(library, RTLD_LAZY | flags);
  return handle ? dlsym(handle, "omptel_api_v1") : 0;
}

/* The OpenMP runtime may not have started yet, so the library is opened here as well. */
static __inline__ void *omptel_find_in_tools_(void) {
  const char *list = getenv("OMP_TOOL_LIBRARIES");
  void *entry = 0;
  while (list && *list && !entry) {
    size_t length = strcspn(list, ":");
    /* The thread's stack may be small. No path is longer than this. */
    char *path = length < 4096 ? (char *)malloc(length + 1) : 0;
    if (path) {
      memcpy(path, list, length);
      path[length] = '\0';
      entry = strstr(path, "libomptel") ? omptel_find_entry_(path, 0) : 0;
      free(path);
    }
    list += length + (list[length] == ':');
  }
  return entry;
}

__attribute__((noinline, cold, unused)) static const struct omptel_api *omptel_find_(void) {
  int saved_errno = errno;
  const struct omptel_api *(*start)(void) = 0;
  void *entry = omptel_find_entry_("libomptel.so", RTLD_NOLOAD);
  entry = entry ? entry : omptel_find_in_tools_();
  memcpy((void *)&start, (void *)&entry, sizeof start);
  dlerror(); /* the program must not find our failure there */
  errno = saved_errno;
  return start ? start() : 0;
}

static __inline__ const struct omptel_api *omptel_tool_(void) {
  static struct omptel_api not_sought;
  static const struct omptel_api *known = &not_sought;
  const struct omptel_api *tool = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (__builtin_expect(!tool, 1)) {
    return 0;
  }
  if (tool == &not_sought) {
    tool = omptel_find_();
    __atomic_store_n(&known, tool, __ATOMIC_RELEASE);
  }
  return tool;
}

#define OMPTEL_CALL_(call)                                                                         \
  do {                                                                                             \
    const struct omptel_api *tool = omptel_tool_();                                                \
    if (tool) {                                                                                    \
      tool->call;                                                                                  \
    }                                                                                              \
  } while (0)

static __inline__ void omptel_span_begin(const char *name) { OMPTEL_CALL_(span_begin(name)); }

static __inline__ void omptel_span_end(void) { OMPTEL_CALL_(span_end()); }

static __inline__ void omptel_set_int(const char *key, int64_t value) {
  OMPTEL_CALL_(set_int(key, value));
}

static __inline__ void omptel_set_double(const char *key, double value) {
  OMPTEL_CALL_(set_double(key, value));
}

static __inline__ void omptel_set_string(const char *key, const char *value) {
  OMPTEL_CALL_(set_string(key, value));
}

static __inline__ void omptel_set_parent(const char *traceparent) {
  OMPTEL_CALL_(set_parent(traceparent));
}

static __inline__ int omptel_get_traceparent(char out[56]) {
  const struct omptel_api *tool = omptel_tool_();
  if (out) {
    out[0] = '\0';
  }
  return tool && out ? tool->get_traceparent(out) : 0;
}

static __inline__ void omptel_step(void) { OMPTEL_CALL_(step()); }

#undef OMPTEL_CALL_

#endif
