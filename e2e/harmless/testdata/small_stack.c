// Does all its work on a thread with the smallest stack that glibc allows, 16 KiB on x86-64. The
// work is to offload, or with -DMPI to use MPI, or to call the function of the library that the
// argument names. It prints how many bytes of that stack were used.
#include <dlfcn.h>
#include <limits.h>
#include <omptel.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef MPI
#include <mpi.h>
#endif

enum { UNUSED = 0xa5 };

void work(void) {
  static int cells[1 << 18];
  omptel_span_begin("work");
  omptel_set_string("stack", "small");
#ifdef MPI
  MPI_Comm copy;
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &copy);
  MPI_Bcast(cells, 1, MPI_INT, 0, copy);
#else
#pragma omp target map(cells)
  cells[0]++;
#endif
  omptel_span_end();
}

static void *run(void *path) {
  (path != NULL ? (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "work") : work)();
  return NULL;
}

int main(int argc, char **argv) {
#ifdef MPI
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
#endif
  size_t guard = 1 << 16, bytes = PTHREAD_STACK_MIN;
  unsigned char *stack =
      (unsigned char *)mmap(NULL, guard + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
      guard;
  mprotect(stack, bytes, PROT_READ | PROT_WRITE);
  memset(stack, UNUSED, bytes);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  if (pthread_attr_setstack(&attributes, stack, bytes) != 0 ||
      pthread_create(&thread, &attributes, run, argv[1]) != 0 || pthread_join(thread, NULL) != 0) {
    return 1;
  }
  size_t unused = 0;
  while (stack[unused] == UNUSED) {
    unused++;
  }
  printf("%zu\n", bytes - unused);
#ifdef MPI
  MPI_Finalize();
#endif
}
