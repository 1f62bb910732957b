// Opens its arguments in turn, with local symbols or, after a +, with global ones.
#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int global = argv[i][0] == '+';
    if (!dlopen(argv[i] + global, RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL))) {
      return 1;
    }
  }
}
