// AddressSanitizer ends a program in which a preloaded library comes before its own. ASAN_OPTIONS
// can turn that check off, but a job script may replace the variable. The sanitizer also asks this
// function for options, and a preloaded library's definition comes before its own.
__attribute__((visibility("default"))) const char *
sanitizer_options(void) __asm__("__asan_default_options");

// It runs before the sanitizer is ready.
__attribute__((no_sanitize("address"))) const char *sanitizer_options(void) {
  return "verify_asan_link_order=0";
}
