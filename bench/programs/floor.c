// A tool whose callbacks do nothing: what the runtime itself charges for having one.
#include <omp-tools.h>

#ifndef CALLBACK_BODY
#define CALLBACK_BODY
#endif

static void nothing(void) { CALLBACK_BODY }

static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *data) {
  (void)initial_device, (void)data;
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_target_emi, nothing);
  set(ompt_callback_target_data_op_emi, nothing);
  set(ompt_callback_target_submit_emi, nothing);
  set(ompt_callback_task_create, nothing);
  set(ompt_callback_task_schedule, nothing);
  set(ompt_callback_parallel_begin, nothing);
  set(ompt_callback_parallel_end, nothing);
  set(ompt_callback_implicit_task, nothing);
  set(ompt_callback_sync_region_wait, nothing);
  return 1;
}

static void finalize(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  (void)version, (void)runtime;
  static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
  return &tool;
}
