// Another OMPT tool. It counts each region and operation whose word came back as it left it.
// With OLDER it takes the callbacks of OpenMP 5.0, and with DECLINE it backs out late.
#include <omp-tools.h>
#include <stdio.h>

static _Atomic int targets, operations, parallels, members, tasks, threads;

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *code) {
  targets += endpoint == ompt_scope_end && target->value == 11;
  tasks += endpoint == ompt_scope_end && task != NULL && task->value == 44;
  target->value = 11;
}

static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *task, ompt_data_t *target,
                        ompt_id_t *id) {
  operations += endpoint == ompt_scope_end && *id == 22 && target->value == 11;
  *id = 22;
}

static _Thread_local ompt_id_t open_target;

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                      ompt_data_t *task, ompt_id_t id) {
  targets += endpoint == ompt_scope_end && id == open_target && id != 0;
  tasks += endpoint == ompt_scope_end && task != NULL && task->value == 44;
  open_target = id;
}

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t type) {
  operations +=
      target == open_target && type >= ompt_target_data_alloc && type <= ompt_target_data_delete;
}

static void on_begin(ompt_data_t *task, void *frame, ompt_data_t *parallel, unsigned size) {
  parallel->value = size == 3 ? 33 : 0;
}
static void on_end(ompt_data_t *parallel) { parallels += parallel->value == 33; }
static void on_member(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel) {
  members += endpoint == ompt_scope_begin && parallel != NULL && parallel->value == 33;
}
static void on_create(ompt_data_t *parent, void *frame, ompt_data_t *task) { task->value = 44; }
static void on_thread(void) { threads++; }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#ifdef OLDER
  set(ompt_callback_target, (ompt_callback_t)on_target);
  set(ompt_callback_target_data_op, (ompt_callback_t)on_data);
#else
  set(ompt_callback_target_emi, (ompt_callback_t)on_target_emi);
  set(ompt_callback_target_data_op_emi, (ompt_callback_t)on_data_emi);
#endif
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_begin);
  set(ompt_callback_parallel_end, (ompt_callback_t)on_end);
  set(ompt_callback_implicit_task, (ompt_callback_t)on_member);
  set(ompt_callback_task_create, (ompt_callback_t)on_create);
  set(ompt_callback_thread_begin, (ompt_callback_t)on_thread);
  data->value = 55;
#ifdef DECLINE
  return 0;
#endif
  return 1;
}

static void finalize(ompt_data_t *data) { printf("finalized with %d\n", (int)data->value); }

__attribute__((destructor)) static void show(void) {
  printf("%d targets, %d operations, %d parallels, %d members, %d tasks, threads %d\n", targets,
         operations, parallels, members, tasks, threads > 1);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize, {0}};
  return &result;
}
