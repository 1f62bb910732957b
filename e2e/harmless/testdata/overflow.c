// With any argument, it writes past the end of a block.
#include <stdlib.h>

int main(int argc, char **argv) {
  volatile char *block = malloc(1);
  block[argc - 1] = 1;
  free((void *)block);
}
