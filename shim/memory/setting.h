// The few settings that matter where there is no sidecar to read them.
#ifndef OMPTEL_SETTING_H
#define OMPTEL_SETTING_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Ignores letter case and surrounding white space.
static inline bool setting_is(const char *name, const char *value) {
  static const char space[] = " \t\r\n";
  const char *text = getenv(name);
  if (text == NULL) {
    return false;
  }
  text += strspn(text, space);
  size_t length = strlen(value);
  return strncasecmp(text, value, length) == 0 &&
         text[length + strspn(text + length, space)] == '\0';
}

#endif
