// Runs a region on each kind of stack that is hard to unwind.
//
//     stacks plain | tangled | LIBRARY LIBRARY
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define OWN_FRAME __attribute__((noinline, disable_tail_calls))

enum { STACK_BYTES = 1 << 18, GUARD_BYTES = 1 << 16, PATH_BITS = 15 };

static volatile int passes;

OWN_FRAME static void region(void) {
#pragma omp target
  {
  }
}

OWN_FRAME static void growing(size_t bytes) {
  char *volatile space = alloca(bytes);
  memset(space, 0xff, bytes);
  region();
}

OWN_FRAME static void coroutine(void) { growing(10000); }

OWN_FRAME static void handler(int signal) { region(); }

OWN_FRAME static void *small(void *unused) {
  region();
  return unused;
}

OWN_FRAME static void task(void) { region(); }

OWN_FRAME static void team(void) {
#pragma omp parallel num_threads(3)
  {
    growing(1);
#pragma omp task
    task();
  }
}

OWN_FRAME static void deferring(void) {
#pragma omp target nowait
  {
  }
#pragma omp taskwait
}

OWN_FRAME static void recursing(int depth) {
  depth > 0 ? recursing(depth - 1) : region();
  passes++;
}

OWN_FRAME static void branching(int depth) {
  if (depth == 0) {
    region();
    return;
  }
  branching(depth - 1);
  passes++;
  branching(depth - 1);
}

// Calls a function, under an unwind table that puts its caller far beyond the stack.
void misleading(void (*function)(void));
__asm__(".text; .type misleading, %function; misleading: .cfi_startproc\n"
#ifdef __x86_64__
        "push %rax; .cfi_def_cfa_offset 0x7ff00000; call *%rdi; pop %rax; ret\n"
#else
        "str x30, [sp, -16]!; .cfi_def_cfa_offset 0x7ff00000; .cfi_offset 30, -16\n"
        "blr x0; ldr x30, [sp], 16; ret\n"
#endif
        ".cfi_endproc; .size misleading, . - misleading");

static stack_t guarded_stack(void) {
  char *all = mmap(NULL, STACK_BYTES + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(all, STACK_BYTES, PROT_READ | PROT_WRITE);
  return (stack_t){.ss_sp = all, .ss_size = STACK_BYTES};
}

OWN_FRAME static void plain(void) {
  for (size_t bytes = 1; bytes < 100000; bytes *= 10) {
    growing(bytes);
  }
  static ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = guarded_stack();
  there.uc_link = &here;
  makecontext(&there, coroutine, 0);
  swapcontext(&here, &there);

  stack_t other = guarded_stack();
  sigaltstack(&other, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);

  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16384);
  pthread_create(&thread, &attributes, small, NULL);
  pthread_join(thread, NULL);

  misleading(region);
  recursing(5);
  recursing(500);
  team();
  deferring();
}

OWN_FRAME int main(int argc, char **argv) {
  if (strcmp(argv[1], "plain") == 0) {
    plain();
  } else if (argc == 2) {
    branching(PATH_BITS);
  }
  for (int i = 1; argc > 2 && i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW);
    ((void (*)(void (*)(void)))dlsym(library, "enter"))(region);
    dlclose(library);
  }
  puts("done");
}
