// Makes the C wrappers of the polls in functions.def, which a program may call millions of times a
// second.
#include "call.h"
#include "polls.h"
#include "wrappers.h"

#define STORE(parameter) .parameter = (parameter)
#define COPY(parameter) .parameter = a.parameter
#define LOAD(parameter) a.parameter

// A poll is recorded afterwards, and only if it found something.
#define WRAP_POLL(Name, role, ...)                                                                 \
  INLINE int trace_##Name(EACH(DECLARE, __VA_ARGS__), int (*next)(EACH(DECLARE, __VA_ARGS__)),     \
                          const void *caller) {                                                    \
    if ((role) == ROLE_MATCH && calls_are_concurrent) {                                            \
      return call_trace(NUMBER_##Name, WORDS(__VA_ARGS__), next, caller);                          \
    }                                                                                              \
    struct arguments a = {EACH(STORE, __VA_ARGS__)};                                               \
    struct answers answers;                                                                        \
    struct answer_space space;                                                                     \
    bool prepared = answers_prepare(&answers, &space, role, &a);                                   \
    word outer = frame_enter(FRAME_MPI);                                                           \
    const void *code = frame_site(outer, caller);                                                  \
    struct poll poll = poll_begin(NUMBER_##Name, code);                                            \
    int error = next(EACH(LOAD, __VA_ARGS__));                                                     \
    if (!prepared) {                                                                               \
      call_lose();                                                                                 \
    } else if (LIKELY(error == MPI_SUCCESS && answers_are_empty(&answers, role, &a))) {            \
      poll_found_nothing(poll, NUMBER_##Name, code);                                               \
    } else {                                                                                       \
      call_record_poll(NUMBER_##Name, code, (struct arguments){EACH(COPY, __VA_ARGS__)}, answers,  \
                       poll_start_time(poll), error);                                              \
    }                                                                                              \
    answers_free(&answers);                                                                        \
    frame_leave(outer);                                                                            \
    return error;                                                                                  \
  }                                                                                                \
  C_ENTRIES(Name, role, trace_##Name(__VA_ARGS__, next, caller), __VA_ARGS__)
#define WRAP_PLAIN(...)
#define WRAP_LARGE(...)

#define WRAP(Name, name, form, role, parts, ...) WRAP_##form(Name, ROLE_##role, __VA_ARGS__)
#include "functions.def"
