// The part of OMPT's device tracing interface (OpenMP 5.2, section 19.6.2) that the library uses.
#ifndef OMPTEL_DEVICETRACE_API_H
#define OMPTEL_DEVICETRACE_API_H

#include "../ompt/ompt.h"

#include <stddef.h>

struct ompt_record {
  int type; // enum ompt_event
  uint64_t time;
  uint64_t thread_id;
  uint64_t target_id;
  union {
    struct {
      uint64_t host_op_id;
      int optype;
      void *src_address;
      int src_device;
      void *dest_address;
      int dest_device;
      size_t bytes;
      uint64_t end_time;
      const void *code;
    } data_op;
    struct {
      uint64_t host_op_id;
      unsigned requested_teams;
      unsigned granted_teams;
      uint64_t end_time;
    } kernel;
  };
};

typedef void (*ompt_buffer_request)(int device, void **buffer, size_t *bytes);
typedef void (*ompt_buffer_complete)(int device, void *buffer, size_t bytes, uint64_t begin,
                                     int owned);

// Each is looked up as "ompt_" and its name.
struct ompt_tracing {
  int (*set_trace_ompt)(void *device, unsigned enable, unsigned event);
  int (*start_trace)(void *device, ompt_buffer_request request, ompt_buffer_complete complete);
  int (*flush_trace)(void *device);
  int (*stop_trace)(void *device);
  int (*advance_buffer_cursor)(void *device, void *buffer, size_t bytes, uint64_t cursor,
                               uint64_t *next);
  const struct ompt_record *(*get_record_ompt)(void *buffer, uint64_t cursor);
  uint64_t (*get_device_time)(void *device);
};

#endif
