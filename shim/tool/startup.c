// Before it initializes a tool, libomp looks up libomptarget's omp_get_num_devices and calls it.
// If a library's constructor has started libomp, as a threaded BLAS does, libomptarget is not yet
// set up, and that call crashes. So that function is hidden from libomp's dlsym for the moment.
// The count would only become the initializer's initial_device_num, which is 0 in a usual start
// too.
#include "startup.h"

#include "../source/source_elf.h"
#include "startup_shared.h"

#include <errno.h>

static const void *runtime;

// dlsym searches its caller's scope, so this stub must jump to it, and C cannot promise a jump.
#if defined(__x86_64__)
#define CHOOSE_AND_JUMP                                                                            \
  "endbr64; sub $24, %rsp; .cfi_adjust_cfa_offset 24\n"                                            \
  "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rsi, %rdi; call startup_choose_dlsym\n"               \
  "mov (%rsp), %rdi; mov 8(%rsp), %rsi; add $24, %rsp; .cfi_adjust_cfa_offset -24\n"               \
  "jmp *%rax\n"
#else
#define CHOOSE_AND_JUMP                                                                            \
  "hint 34; stp x0, x1, [sp, -32]!; .cfi_adjust_cfa_offset 32\n"                                   \
  "str x30, [sp, 16]; .cfi_offset 30, -16\n"                                                       \
  "mov x0, x1; bl startup_choose_dlsym; mov x16, x0\n"                                             \
  "ldr x30, [sp, 16]; .cfi_restore 30\n"                                                           \
  "ldp x0, x1, [sp], 32; .cfi_adjust_cfa_offset -32\n"                                             \
  "br x16\n"
#endif

__asm__(".pushsection .text; .balign 16\n"
        ".globl startup_dlsym; .hidden startup_dlsym; .type startup_dlsym, %function\n"
        "startup_dlsym: .cfi_startproc\n" CHOOSE_AND_JUMP
        ".cfi_endproc; .size startup_dlsym, . - startup_dlsym; .popsection\n");
extern const char startup_dlsym[] __attribute__((visibility("hidden")));

static void *find_nothing(void) { return NULL; }

__attribute__((used)) uintptr_t startup_choose_dlsym(const char *name) {
  return strcmp(name, "omp_get_num_devices") == 0 ? (uintptr_t)find_nothing : (uintptr_t)dlsym;
}

static llvm_open *next_open;

static void *open_loaded_runtime(const char *name, void *error) {
  return next_open(loaded_runtime_for(name, runtime), error);
}

// After such an early start libomptarget has yet to look for libomp.so, and can be helped as
// libomptel-preload.so helps it. In a usual start it has looked before this library is loaded.
static void help_offload_find_runtime(void) {
  const void *offload = dlsym(RTLD_DEFAULT, "__tgt_register_lib");
  next_open = (llvm_open *)dlsym(RTLD_DEFAULT, LLVM_OPEN);
  dlerror(); // the program must not find our failures there
  elf_redirect_in(offload, (struct redirection){LLVM_OPEN, .from = (uintptr_t)next_open,
                                                .to = (uintptr_t)open_loaded_runtime});
}

void startup_begin(const void *in_runtime) {
  int saved_errno = errno;
  runtime = in_runtime;
  help_offload_find_runtime();
  elf_redirect_in(runtime, (struct redirection){"dlsym", .from = (uintptr_t)dlsym,
                                                .to = (uintptr_t)startup_dlsym});
  errno = saved_errno;
}

void startup_end(void) {
  elf_redirect_in(runtime, (struct redirection){"dlsym", .from = (uintptr_t)startup_dlsym,
                                                .to = (uintptr_t)dlsym});
}
