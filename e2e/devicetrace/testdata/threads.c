// Plays the runtime for the double that it is linked with, from many threads at once. A real
// runtime is not instrumented, and ThreadSanitizer would report its locks as races.
#include <omp-tools.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, DEVICES = 4, REGIONS = 400 };

static ompt_callback_t callbacks[64];
#define CALL(name) ((ompt_callback_##name##_t)callbacks[ompt_callback_##name])

static ompt_start_tool_result_t *tool;
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
  callbacks[event] = callback;
  return ompt_set_always;
}

static ompt_interface_fn_t lookup(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (ompt_interface_fn_t)set_callback : NULL;
}

static void *work(void *unused) {
  for (int i = 0; i < REGIONS; i++) {
    int device = i % DEVICES;
    ompt_data_t target = {0};
    ompt_id_t id = 0;
    CALL(target_emi)(ompt_target, ompt_scope_begin, device, NULL, NULL, &target, NULL);
    for (int endpoint = ompt_scope_begin; endpoint <= ompt_scope_end; endpoint++) {
      CALL(target_data_op_emi)(endpoint, NULL, &target, &id, ompt_target_data_transfer_to_device,
                               &id, -1, &target, device, 8, NULL);
    }
    CALL(target_submit_emi)(ompt_scope_begin, &target, &id, 1);
    CALL(target_submit_emi)(ompt_scope_end, &target, &id, 1);
    CALL(target_emi)(ompt_target, ompt_scope_end, device, NULL, NULL, &target, NULL);
  }
  return unused;
}

void __tgt_unregister_lib(void *image);

static void unregister_image(void) { __tgt_unregister_lib(NULL); }

static void shut_down(void) {
  for (int device = 0; device < DEVICES; device++) {
    CALL(device_finalize)(device);
  }
  tool->finalize(&tool->tool_data);
}

int main(void) {
  tool = ompt_start_tool(201811, "threads");
  tool->initialize(lookup, -1, &tool->tool_data);
  atexit(shut_down);
  for (int device = 0; device < DEVICES; device++) {
    CALL(device_initialize)(device, "host", NULL, NULL, NULL);
  }
  atexit(unregister_image);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    pthread_create(&threads[i], NULL, work, NULL);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
  }
  return 0;
}
