// A tool that starts device tracing and takes no precautions.
#include <omp-tools.h>

static void ignore(void) {}

static void on_device(int number, const char *type, ompt_device_t *device,
                      ompt_function_lookup_t lookup, const char *documentation) {
  ((ompt_start_trace_t)lookup("ompt_start_trace"))(device, (ompt_callback_buffer_request_t)ignore,
                                                   (ompt_callback_buffer_complete_t)ignore);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ((ompt_set_callback_t)lookup("ompt_set_callback"))(ompt_callback_device_initialize,
                                                     (ompt_callback_t)on_device);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, (ompt_finalize_t)ignore, {0}};
  return &result;
}
