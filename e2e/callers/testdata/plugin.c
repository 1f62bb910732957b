// A library that calls back through a function called NAME, whose frame has BYTES.
__attribute__((noinline)) static void NAME(void (*function)(void)) {
  volatile char space[BYTES];
  space[0] = 0;
  function();
  space[0]++;
}

__attribute__((disable_tail_calls)) void enter(void (*function)(void)) { NAME(function); }
