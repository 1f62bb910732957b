#include "handover.h"

#include "../source/source_elf.h"

// A client need not subscribe, so every function that may come first is here.
// clang-format off
#define CLAIMS(F) \
  F(Subscribe) F(Subscribe_v2) F(ActivityRegisterCallbacks) F(ActivityRegisterTimestampCallback) \
  F(ActivitySetAttribute) F(ActivityEnable) F(ActivityEnableAndDump) F(ActivityEnableContext) \
  F(ActivityEnableHWTrace) F(ProfilerInitialize) F(PCSamplingEnable) F(EventGroupCreate) F(Finalize)
// clang-format on

#define NUMBER(name) CLAIM_##name,
enum { CLAIMS(NUMBER) CLAIM_COUNT };

static struct redirection claims[CLAIM_COUNT];
static void (*make_way)(void);

// Each of them takes at most four integers or pointers.
typedef int claim(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

#define DEFINE(name)                                                                               \
  static int claim_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {                    \
    make_way();                                                                                    \
    return ((claim *)claims[CLAIM_##name].from)(a, b, c, d);                                       \
  }
CLAIMS(DEFINE)

void handover_arrange(const void *in_cupti, void (*give_up)(void)) {
  make_way = give_up;
#define DESCRIBE(name)                                                                             \
  claims[CLAIM_##name] = (struct redirection){"cupti" #name, .to = (uintptr_t)claim_##name};
  CLAIMS(DESCRIBE)
  elf_redirect(elf_module_name(in_cupti), claims, CLAIM_COUNT);
}
