// NVTX's hook. Each module that uses NVTX has a copy of it, and each copy opens the library in
// NVTX_INJECTION64_PATH at its first call. The numbers and layouts here are those of nvToolsExt.h
// and nvtxDetail/nvtxTypes.h.
#include "handles.h"
#include "ranges.h"

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

enum { EXPORT_CALLBACKS = 1 };
enum { MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { MESSAGE_NARROW = 1, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };
// What a push or a pop returns when there is no tool. The program sees the same with this one.
enum { DEPTH_NOT_TRACKED = -2 };

typedef void (*function)(void);
typedef const void *export_getter(uint32_t id);

struct callbacks_export {
  size_t size;
  int (*get_slots)(int module, function ***slots, unsigned *count);
};

struct event {
  uint16_t version, size;
  uint32_t category, color_type, color, payload_type, reserved;
  uint64_t payload;
  int32_t message_type;
  const void *message;
};

static const struct family default_domain;

// Writes UTF-8, whatever the program's locale is.
static const char *narrow(const wchar_t *wide, char text[MAX_RANGE_NAME + 1]) {
  static const unsigned char first_byte[] = {0x00, 0xc0, 0xe0, 0xf0};
  if (wide == NULL) {
    return NULL;
  }
  size_t length = 0;
  for (; *wide != 0; wide++) {
    uint32_t code = (uint32_t)*wide;
    code = code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0xfffd : code;
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (length + more >= MAX_RANGE_NAME) {
      break;
    }
    text[length++] = (char)(first_byte[more] | code >> 6 * more);
    while (more-- > 0) {
      text[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
  }
  text[length] = '\0';
  return text;
}

static const char *message_of(const struct event *event, char text[MAX_RANGE_NAME + 1]) {
  if (event == NULL || event->size < sizeof *event || event->message == NULL) {
    return NULL;
  }
  switch (event->message_type) {
  case MESSAGE_NARROW:
    return event->message;
  case MESSAGE_WIDE:
    return narrow(event->message, text);
  case MESSAGE_REGISTERED:
    return ((const struct handle *)event->message)->text;
  default:
    return NULL;
  }
}

static const struct family *family_of(const struct handle *domain) {
  return domain != NULL ? &domain->domain : &default_domain;
}

static int push_in_domain(const struct handle *domain, const struct event *event) {
  char text[MAX_RANGE_NAME + 1];
  range_push(family_of(domain), message_of(event, text));
  return DEPTH_NOT_TRACKED;
}

static int pop_in_domain(const struct handle *domain) {
  range_pop(family_of(domain));
  return DEPTH_NOT_TRACKED;
}

static int push_event(const struct event *event) { return push_in_domain(NULL, event); }

static int push(const char *name) {
  range_push(&default_domain, name);
  return DEPTH_NOT_TRACKED;
}

static int push_wide(const wchar_t *name) {
  char text[MAX_RANGE_NAME + 1];
  return push(narrow(name, text));
}

static int pop(void) { return pop_in_domain(NULL); }

static const struct handle *handle_of_wide(const wchar_t *wide) {
  char text[MAX_RANGE_NAME + 1];
  return handle_of(narrow(wide, text));
}

static const struct handle *register_string(const struct handle *domain, const char *text) {
  (void)domain;
  return handle_of(text);
}

static const struct handle *register_wide(const struct handle *domain, const wchar_t *wide) {
  (void)domain;
  return handle_of_wide(wide);
}

static const struct {
  int module;
  unsigned slot;
  function replacement;
} replacements[] = {
    {MODULE_CORE, 8, (function)push_event},          // nvtxRangePushEx
    {MODULE_CORE, 9, (function)push},                // nvtxRangePushA
    {MODULE_CORE, 10, (function)push_wide},          // nvtxRangePushW
    {MODULE_CORE, 11, (function)pop},                // nvtxRangePop
    {MODULE_DOMAINS, 4, (function)push_in_domain},   // nvtxDomainRangePushEx
    {MODULE_DOMAINS, 5, (function)pop_in_domain},    // nvtxDomainRangePop
    {MODULE_DOMAINS, 10, (function)register_string}, // nvtxDomainRegisterStringA
    {MODULE_DOMAINS, 11, (function)register_wide},   // nvtxDomainRegisterStringW
    {MODULE_DOMAINS, 12, (function)handle_of},       // nvtxDomainCreateA
    {MODULE_DOMAINS, 13, (function)handle_of_wide},  // nvtxDomainCreateW
};

EXPORTED int InitializeInjectionNvtx2(export_getter *get_export) {
  const struct callbacks_export *callbacks = get_export(EXPORT_CALLBACKS);
  if (callbacks == NULL || callbacks->size < sizeof *callbacks) {
    return 0;
  }
  for (size_t i = 0; i < sizeof replacements / sizeof *replacements; i++) {
    function **slots = NULL;
    unsigned count = 0;
    unsigned slot = replacements[i].slot;
    if (callbacks->get_slots(replacements[i].module, &slots, &count) && slot < count &&
        slots[slot] != NULL) {
      *slots[slot] = replacements[i].replacement;
    }
  }
  return 1;
}
