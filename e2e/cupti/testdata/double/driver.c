// libcuda.so.1. It also stands between the runtime and the tool, to make the calls that LLVM's CUDA
// plugin would make between an operation's begin and its end.
#include "double.h"
#include "ompt.h"

#include <cuda.h>
#include <dlfcn.h>

enum { BEGIN = 1, RUNTIME_COPY_BYTES = 48 };
enum { PEER_BYTES = 256 }; // the host plugin has no direct copy, so this size stands for one

struct listener double_listener;
static _Atomic bool started, torn_down;

static void tear_down(void) { torn_down = true; }

CUresult cuInit(unsigned flags) {
  (void)flags;
  if (setting("DOUBLE_DEVICES", 4) == 0) {
    return CUDA_ERROR_NO_DEVICE;
  }
  started = true;
  atexit(tear_down);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  *count = started ? (int)setting("DOUBLE_DEVICES", 4) : 0;
  return started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int *version) {
  *version = (int)setting("DOUBLE_DRIVER_VERSION", 13020);
  return CUDA_SUCCESS;
}

bool double_driver_is_usable(void) { return started && !torn_down; }

static void call(enum work_kind kind, uint64_t bytes) {
  if (double_listener.call != NULL) {
    double_listener.call(kind, bytes);
  }
}

static void end_work(void) {
  if (double_listener.work_ends != NULL) {
    double_listener.work_ends();
  }
}

CUresult cuMemsetD8(CUdeviceptr start, unsigned char value, size_t bytes) {
  (void)start, (void)value;
  call(MEMSET, bytes);
  end_work();
  return CUDA_SUCCESS;
}

static struct ompt_start_tool_result *tool;
static ompt_set_callback runtime_set_callback;

static void (*tool_data_op)(int, void *, void *, void *, int, void *, int, void *, int, size_t,
                            void *);
static void on_data_op(int endpoint, void *task, void *target, void *id, int type, void *src,
                       int src_device, void *dest, int dest_device, size_t bytes, void *code) {
  if (endpoint != BEGIN) {
    end_work();
  }
  tool_data_op(endpoint, task, target, id, type, src, src_device, dest, dest_device, bytes, code);
  if (endpoint == BEGIN) {
    enum work_kind kind = NO_WORK;
    if (type == OMPT_TRANSFER_TO_DEVICE) {
      kind = TO_DEVICE;
    } else if (type == OMPT_TRANSFER_FROM_DEVICE) {
      kind = bytes == PEER_BYTES ? PEER : FROM_DEVICE;
    }
    call(NO_WORK, 0); // cuCtxSetCurrent
    call(kind, bytes);
  }
}

static void (*tool_submit)(int, void *, void *, unsigned);
static void on_submit(int endpoint, void *target, void *id, unsigned teams) {
  if (endpoint != BEGIN) {
    end_work();
    if (is_fault("second kernel")) {
      call(KERNEL, 0);
      end_work();
    }
  }
  tool_submit(endpoint, target, id, teams);
  if (endpoint == BEGIN) {
    call(KERNEL, 0);
  }
}

static void (*tool_device_initialize)(int, const char *, void *, void *, void *);
static void on_device_initialize(int device, const char *type, void *handle, void *lookup,
                                 void *documentation) {
  tool_device_initialize(device, started ? "sm_90" : type, handle, lookup, documentation);
}

static void (*tool_device_load)(int, void *, int64_t, void *, size_t, void *, void *, uint64_t);
static void on_device_load(int device, void *file, int64_t offset, void *file_address, size_t bytes,
                           void *host_address, void *device_address, uint64_t module) {
  tool_device_load(device, file, offset, file_address, bytes, host_address, device_address, module);
  call(TO_DEVICE, RUNTIME_COPY_BYTES); // outside any operation
  end_work();
}

#define STAND_BETWEEN(number, name)                                                                \
  if (event == (number)) {                                                                         \
    tool_##name = (__typeof__(tool_##name))callback;                                               \
    callback = (ompt_function)on_##name;                                                           \
  }

static int set_callback(int event, ompt_function callback) {
  STAND_BETWEEN(OMPT_TARGET_DATA_OP_EMI, data_op)
  STAND_BETWEEN(OMPT_TARGET_SUBMIT_EMI, submit)
  STAND_BETWEEN(OMPT_DEVICE_INITIALIZE, device_initialize)
  STAND_BETWEEN(OMPT_DEVICE_LOAD, device_load)
  return runtime_set_callback(event, callback);
}

static ompt_function look_up(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (ompt_function)set_callback : NULL;
}

static int initialize(ompt_lookup lookup, int initial_device, ompt_data *data) {
  runtime_set_callback = (ompt_set_callback)lookup("ompt_set_callback");
  int result = tool->initialize(look_up, initial_device, data);
  cuInit(0);
  return result;
}

static void finalize(ompt_data *data) { tool->finalize(data); }

struct ompt_start_tool_result *ompt_start_tool(unsigned version, const char *runtime) {
  static struct ompt_start_tool_result between = {initialize, finalize, 0};
  static bool entered; // the tool may look for other tools, and this is none
  if (entered) {
    return NULL;
  }
  entered = true;
  void *library = dlopen(getenv("DOUBLE_TOOL"), RTLD_LAZY);
  tool = ((__typeof__(&ompt_start_tool))dlsym(library, "ompt_start_tool"))(version, runtime);
  return tool != NULL ? &between : NULL;
}
