// Makes the C wrappers of each line of functions.def but the polls.
#include "wrappers.h"

#define WRAP_PLAIN(Name, role, ...)                                                                \
  C_ENTRIES(Name, role, call_trace(NUMBER_##Name, WORDS(__VA_ARGS__), next, caller), __VA_ARGS__)
#define WRAP_LARGE WRAP_PLAIN
#define WRAP_POLL(...)

#define WRAP(Name, name, form, role, parts, ...) WRAP_##form(Name, ROLE_##role, __VA_ARGS__)
#include "functions.def"
