// Another OMPT tool. It registers the callback CALLBACK unless that is 0, and leaves a file behind.
#include <omp-tools.h>
#include <stdio.h>

static void ignore(void) {}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_callbacks_t event = CALLBACK;
  if (event != 0) {
    ((ompt_set_callback_t)lookup("ompt_set_callback"))(event, ignore);
  }
  return fclose(fopen("other tool", "w")) == 0;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, (ompt_finalize_t)ignore, {0}};
  return &result;
}
