// Each intercepted function has a stub that shows the arguments to calls_capture and then jumps
// on, so that the runtime finds the program's own return address. C cannot promise that jump.
#include "source_calls.h"

#include "../content/content.h"
#include "source_elf.h"

#include <stddef.h>

enum { FIRST_KERNEL = 6, MAPPER = 8, ALLOC, MEMCPY, IS_PRESENT, GET_MAPPED, FIRST_ASYNC };
enum { FIRST_FORK = 16, FUNCTIONS = 19, STUB_BYTES = 16 };

static const char *const names[FUNCTIONS] = {
    "__tgt_target_data_begin_mapper",
    "__tgt_target_data_begin_nowait_mapper",
    "__tgt_target_data_end_mapper",
    "__tgt_target_data_end_nowait_mapper",
    "__tgt_target_data_update_mapper",
    "__tgt_target_data_update_nowait_mapper",
    "__tgt_target_kernel",
    "__tgt_target_kernel_nowait",
    "__tgt_push_mapper_component",
    "omp_target_alloc",
    "omp_target_memcpy",
    "omp_target_is_present",
    "omp_get_mapped_ptr",
    "omp_target_memcpy_async",
    "omp_target_memcpy_rect_async",
    "omp_target_memset_async",
    "__kmpc_fork_call",
    "__kmpc_fork_call_if",
    "__kmpc_serialized_parallel",
};

static struct redirection redirections[FUNCTIONS];
static struct module runtime;
static void (*observe)(const struct call *call);
static void (*observe_fork)(const void *code, const char *location);

// Frames begin with the first six arguments; the enums say where the rest is.
#if defined(__x86_64__)
enum { FRAME_RETURN = 6, FRAME_SEVENTH = 7 };
#define STUB "endbr64; mov $\\index, %r11d; jmp 1f\n"
#define SAVE_CAPTURE_JUMP                                                                          \
  "sub $56, %rsp; .cfi_adjust_cfa_offset 56\n"                                                     \
  "mov %rdi, 8(%rsp); mov %rsi, 16(%rsp); mov %rdx, 24(%rsp)\n"                                    \
  "mov %rcx, 32(%rsp); mov %r8, 40(%rsp); mov %r9, 48(%rsp)\n"                                     \
  "lea 8(%rsp), %rdi; mov %r11d, %esi; call calls_capture\n"                                       \
  "mov 8(%rsp), %rdi; mov 16(%rsp), %rsi; mov 24(%rsp), %rdx\n"                                    \
  "mov 32(%rsp), %rcx; mov 40(%rsp), %r8; mov 48(%rsp), %r9\n"                                     \
  "add $56, %rsp; .cfi_adjust_cfa_offset -56\n"                                                    \
  "jmp *%rax\n"
#elif defined(__aarch64__)
enum { FRAME_SEVENTH = 6, FRAME_RETURN = 8 };
#define STUB "hint 34; mov w17, \\index; b 1f\n"
#define SAVE_CAPTURE_JUMP                                                                          \
  "stp x0, x1, [sp, -80]!; .cfi_adjust_cfa_offset 80\n"                                            \
  "stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]\n"                             \
  "str x30, [sp, 64]; .cfi_offset 30, -16\n"                                                       \
  "mov x0, sp; mov w1, w17; bl calls_capture; mov x16, x0\n"                                       \
  "ldr x30, [sp, 64]; .cfi_restore 30\n"                                                           \
  "ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]\n"                             \
  "ldp x0, x1, [sp], 80; .cfi_adjust_cfa_offset -80\n"                                             \
  "br x16\n"
#else
#error "omptel supports x86-64 and AArch64"
#endif

__asm__(".pushsection .text; .balign 16\n"
        ".globl calls_stubs; .hidden calls_stubs; .type calls_stubs, %function\n"
        "calls_stubs: .cfi_startproc\n"
        ".irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
        ".balign 16\n" STUB ".endr\n"
        "1:\n" SAVE_CAPTURE_JUMP ".cfi_endproc; .size calls_stubs, . - calls_stubs; .popsection\n");
extern const char calls_stubs[] __attribute__((visibility("hidden")));

// LLVM's ident_t, and the start of its KernelArgsTy.
struct ident {
  int32_t reserved[4];
  const char *location;
};

struct kernel_arguments {
  uint32_t version;
  uint32_t count;
  const uintptr_t *bases;
  const uintptr_t *begins;
  const int64_t *sizes;
  const int64_t *types;
  const char *const *names;
};

// Versions 4 and 5 add a last, literal argument and change what follows these fields.
enum { LAST_KNOWN_VERSION = 5 };

static struct map_list kernel_maps(const struct kernel_arguments *block) {
  if (block == NULL || block->version == 0 || block->version > LAST_KNOWN_VERSION) {
    return (struct map_list){0};
  }
  return (struct map_list){block->bases, block->begins, block->sizes,
                           block->types, block->names,  block->count};
}

static const char *location_in(uintptr_t ident) {
  return ident != 0 ? ((const struct ident *)ident)->location : NULL;
}

// Returns the function to go on to.
__attribute__((used)) uintptr_t calls_capture(const uintptr_t *frame, unsigned function) {
  if (function >= FIRST_FORK) { // (ident, ...)
    observe_fork((void *)frame[FRAME_RETURN], location_in(frame[0]));
    return redirections[function].from;
  }
  struct call call; // an initializer would be cleared with `rep stos`, which is slow
  call.kind = CALL_CONSTRUCT;
  call.return_address = frame[FRAME_RETURN];
  call.frame = frame;
  call.location = NULL;
  call.kernel = call.bytes = 0;
  call.maps = (struct map_list){0};
  if (function == MAPPER) { // (handle, base, begin, size, type, name)
    call.kind = CALL_MAPPER;
    call.maps = (struct map_list){&frame[1],         &frame[2],         (void *)&frame[3],
                                  (void *)&frame[4], (void *)&frame[5], 1};
  } else if (module_holds(&runtime, call.return_address)) { // one entry point calls another
    return redirections[function].from;
  } else if (function == GET_MAPPED) { // (address, device)
    static const int64_t type = MAP_RETURN_ADDRESS;
    call.kind = CALL_ROUTINE;
    call.maps = (struct map_list){.begins = frame, .types = &type, .count = 1};
  } else if (function >= ALLOC) { // (bytes, ...) or (to, from, bytes, ...)
    call.kind = function >= FIRST_ASYNC ? CALL_ASYNC_ROUTINE : CALL_ROUTINE;
    call.bytes = function == IS_PRESENT ? 0 : frame[function == ALLOC ? 0 : 2];
  } else if (function >= FIRST_KERNEL) { // (ident, device, teams, threads, kernel, arguments)
    call.kernel = frame[4];
    call.maps = kernel_maps((void *)frame[5]);
  } else { // (ident, device, count, bases, begins, sizes, types, names, ...)
    const uintptr_t *rest = &frame[FRAME_SEVENTH];
    call.maps = (struct map_list){(void *)frame[3], (void *)frame[4], (void *)frame[5],
                                  (void *)rest[0],  (void *)rest[1],  (uint32_t)frame[2]};
  }
  if (call.kind == CALL_CONSTRUCT) {
    call.location = location_in(frame[0]);
  }
  observe(&call);
  uintptr_t next = redirections[function].from;
  return function == MEMCPY && content_is_on ? content_wrap_memcpy(next) : next;
}

// A call that fell back to the host is never reported, and must not be taken for a later one.
bool call_is_reported(const struct call *call, const void *code) {
  if ((uintptr_t)code == call->return_address) {
    return code != NULL;
  }
#ifdef __x86_64__
  // Runtimes before LLVM 19 give an address in themselves. There the call is still under way
  // if its return address is in its place, a little way up this stack.
  enum { NEARBY_BYTES = 16384 };
  return call->return_address != 0 && module_holds(&runtime, (uintptr_t)code) &&
         (uintptr_t)call->frame - (uintptr_t)__builtin_frame_address(0) < NEARBY_BYTES &&
         call->frame[FRAME_RETURN] == call->return_address;
#else
  return false;
#endif
}

static bool intercept(const char *library, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    redirections[i].name = names[i];
    redirections[i].to = (uintptr_t)calls_stubs + i * STUB_BYTES;
  }
  return elf_redirect(library, &redirections[first], end - first);
}

bool calls_intercept(void (*observer)(const struct call *call)) {
  observe = observer;
  bool loaded = intercept("libomptarget.so", 0, FIRST_FORK);
  elf_find_module(redirections[FIRST_KERNEL].from, &runtime, NULL);
  return loaded;
}

void calls_intercept_forks(const void *in_runtime,
                           void (*observer)(const void *code, const char *location)) {
  observe_fork = observer;
  intercept(elf_module_name(in_runtime), FIRST_FORK, FUNCTIONS);
}
