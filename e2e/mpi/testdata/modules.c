// Follows its arguments: "now PATH" and "lazy PATH" open a module with local symbols, "close N"
// closes the Nth, and "run N" calls its main with the argument $ROUNDS.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  void *modules[8];
  int count = 0, failed = 0;
  for (char **word = argv + 1; *word != NULL; word += 2) {
    if (strcmp(*word, "run") == 0) {
      int (*inner)(int, char **) = dlsym(modules[atoi(word[1])], "main");
      failed |= inner(2, (char *[]){argv[0], getenv("ROUNDS"), NULL});
    } else if (strcmp(*word, "close") == 0) {
      failed |= dlclose(modules[atoi(word[1])]);
    } else {
      modules[count++] = dlopen(word[1], strcmp(*word, "now") == 0 ? RTLD_NOW : RTLD_LAZY);
    }
  }
  return failed;
}
