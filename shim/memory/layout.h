// The memory that a traced program shares with its sidecar. shim/layout.go mirrors these
// structs, and a test holds the two together. None of it is ever stored, so it may change in
// any release, together with LAYOUT_VERSION.
#ifndef OMPTEL_LAYOUT_H
#define OMPTEL_LAYOUT_H

#include <stdatomic.h>
#include <stdint.h>

enum {
  LAYOUT_VERSION = 3,
  MAX_RINGS = 256 + 1, // the last is shared by the threads that have none
  RING_RECORDS = 1 << 16,
  HEADER_BYTES = 1 << 17, // the rings follow; a whole number of pages on every kernel
  PAYLOAD_BYTES = 48,
  PAYLOAD_WORDS = PAYLOAD_BYTES / 8,
  MAX_TEXT = 4608,
  RUN_ID_BYTES = 40,
};

// The descriptors that the sidecar starts with.
enum { FD_MEMORY = 3, FD_STDERR = 4, FD_PLAN = 5 };

// Each comment gives the record's code, payload and text.
enum record_kind {
  RECORD_TEXT = 1,      // a length: a piece of the next other record's text
  RECORD_THREAD_BEGIN,  // the thread id
  RECORD_THREAD_END,    //
  RECORD_NOTICE,        // text: a line for stderr
  RECORD_RUNTIME_BEGIN, // enum callbacks
  RECORD_RUNTIME_END,   // 1 if libomptel-preload.so is loaded, and libomptarget never asked it
  RECORD_DEVICE_INIT,   // the device number; text: its type
  RECORD_DEVICE_LOAD,   // the device number; struct operation
  RECORD_DEVICE_FINI,   // the device number
  RECORD_PAUSE,         // 1 to pause, 0 to resume; FLAG_BEGIN if since the start
  RECORD_FLUSH,         //
  RECORD_TASK,   // struct region, with task and perhaps code. No flag: created; else run, or done
  RECORD_REGION, // ompt_target_t; struct region
  RECORD_DATA,   // ompt_target_data_op_t; struct operation
  RECORD_SUBMIT, // the teams requested; struct operation
  RECORD_STEP,   // struct scope
  RECORD_SPAN,   // struct scope; text at begin: the name
  RECORD_PARENT, // struct scope
  RECORD_SHARE,  // struct scope: the program was given this span's id
  RECORD_ATTRIBUTE, // enum attribute_type; struct attribute; text: key, then string value
  // What began during a pause, where a line begins the steps. The code of the record that it would
  // have had; struct region, with code and location, and that record's kind as the id.
  RECORD_PAUSED_SITE,
  RECORD_LOOP,  // the records in a pass; they follow at once, each with its pattern as its time
  RECORD_TIMES, // the words in use; the times of the loop's next records. Any other kind ends the
                // loop.
  // struct scope, with only id: the thread's next records are from inside that parallel region
  RECORD_JOIN = 28,

  // Ranges for the parts that define their records in headers of their own.
  RECORD_FIRST_HOST = RECORD_JOIN,
  RECORD_FIRST_SOURCE = 32,
  RECORD_FIRST_CONTENT = 44,
  RECORD_FIRST_MPI = 48,
  RECORD_FIRST_DEVICE_TIME = 80,
  RECORD_KINDS = 96,
};

enum record_flags {
  FLAG_BEGIN = 1, // these two are ompt_scope_endpoint_t
  FLAG_END = 2,
  FLAG_LEGACY = 4,    // from a non-EMI callback: the ids are the runtime's
  FLAG_NO_REGION = 8, // operation.region holds the code address instead
  FLAG_HOME = 16,     // the span is within the quota of its home trace
  FLAG_QUIET = 32,    // only keeps the table of buffers true, and is in no span or total
  FLAG_TALLIED = 64,  // quiet, because it is in a tally; a delete's bytes are not
  FLAG_RUNTIME = 128, // the runtime's own operation, while it loads an image
};

// Says whether a record may be part of a loop, and what may then differ from pass to pass.
// Everything else must be equal. Add to LOOPING how many of the first words count up, as ids do.
enum looping {
  LOOPING_COUNTERS = 3,
  LOOPING_MEASURES = 4, // times 1 more than the index of a word that may hold anything
  LOOPING = 32,
};

// A pattern has, from its lowest bits: what each counter grows by in a pass, and 1 more than the
// index of the measured word. That word follows the record's time in RECORD_TIMES.
enum { MAX_PASS = 8192, MAX_COUNTERS = 3, STRIDE_BITS = 20 };

enum callbacks { CALLBACKS_NONE, CALLBACKS_LEGACY, CALLBACKS_EMI };
enum attribute_type { ATTRIBUTE_INT, ATTRIBUTE_DOUBLE, ATTRIBUTE_STRING };

struct region {
  uint64_t id;
  uint64_t slot;     // the address of target_data
  uint64_t task;     // the id of the deferred task that runs it, or 0
  uint64_t code;     // codeptr_ra
  uint64_t location; // the address of the compiler's location string, or 0
  int32_t device;
  uint32_t path; // the id of the call path, or 0
};

struct operation {
  uint64_t id;
  uint64_t region;
  uint64_t src_address;
  uint64_t dest_address;
  uint64_t bytes;
  int32_t src_device;
  int32_t dest_device;
};

// An application span, a step or an outside parent.
struct scope {
  uint64_t id;
  // At a span's begin its parent, otherwise the thread's scope from now on. 0 is the step.
  uint64_t enclosing;
  uint64_t step;
  uint64_t trace_high; // these three are an outside parent's; code holds its trace flags
  uint64_t trace_low;
  uint64_t span;
};

struct attribute {
  uint64_t scope;
  uint64_t bits;
  uint64_t key_length;
};

// One cache line.
struct record {
  uint64_t time;
  union {
    uint16_t seal;    // record_seal of its position: tells a record from stale or foreign bytes
    uint16_t looping; // before it is written: enum looping, or 0
  };
  uint8_t kind;
  uint8_t flags;
  int32_t code;
  union {
    unsigned char payload[PAYLOAD_BYTES];
    uint64_t words[PAYLOAD_WORDS];
    struct region region;
    struct operation operation;
    struct scope scope;
    struct attribute attribute;
  };
};

static inline uint16_t record_seal(uint64_t position) {
  return (uint16_t)((position + position / RING_RECORDS) ^ 0xa5c3);
}

// Positions count records from the start and never wrap. Each has two cache lines to itself,
// because processors fetch them in pairs.
struct ring {
  _Alignas(128) _Atomic uint64_t head; // the writer's next position
  _Alignas(128) _Atomic uint64_t tail; // the reader's
};

// What could not be recorded is still counted. Data operations are at their type, regions at
// TALLY_REGIONS plus their kind, and an unknown one of either at 0.
enum { TALLY_REGIONS = 32, TALLY_SUBMIT = 48, TALLY_LOAD, TALLY_OTHER, TALLIES };
enum { TALLY_COUNT_FACTOR = 0x2545f491, TALLY_BYTES_FACTOR = 0x3c6ef373 };

struct tally {
  _Atomic uint64_t count;
  _Atomic uint64_t bytes;
  _Atomic uint64_t check; // the two, each times its factor, summed
};

enum { EXIT_MARK = 0x65786974, PULSE_DONE = 0x7ff1a15d };

struct header {
  uint32_t version;
  uint32_t ring_count;
  int32_t pid;
  uint32_t uses_tsc; // else times are CLOCK_MONOTONIC
  uint64_t start_time;
  uint64_t start_monotonic;          // the same moment, since the TSC is not calibrated yet
  _Atomic uint64_t exit;             // at a normal exit: EXIT_MARK << 32 | status
  _Atomic uint32_t rings_used;       // no ring at or past this index was ever written
  _Atomic uint32_t wake;             // futex: a writer asks the reader to look
  _Atomic uint32_t pulse;            // futex: changes while the sidecar runs; at last PULSE_DONE
  _Atomic uint32_t mpi_state;        // enum mpi_state, set before exit is
  char parents_run_id[RUN_ID_BYTES]; // in a forked child; may be empty
  int64_t forked_from;               // the first traced process among its ancestors, or 0
  struct tally tallies[TALLIES];
  struct ring rings[MAX_RINGS];
};

// The sidecar's answer at start, through FD_PLAN. It has read the environment, so C need not.
struct plan {
  uint32_t version;
  uint32_t flags;
  uint64_t exit_timeout_ms;
  uint64_t span_seed;    // of this process's span ids
  uint64_t trace_seed;   // of its steps' trace ids
  uint64_t trace_high;   // the process span's trace
  uint64_t trace_low;    //
  uint64_t sample_below; // the sampler keeps a trace if trace_low / 2 is below this
  uint32_t home_spans;   // the application's quota in a home trace,
  uint32_t home_bytes;
  uint32_t outside_spans; // and in a trace that omptel_set_parent names
  uint32_t outside_bytes;
  char run_id[RUN_ID_BYTES]; // empty if it does not fit
};

enum plan_flags {
  PLAN_TRACE = 1,
  PLAN_COMPILER_SOURCE = 2,
  PLAN_DEVICE_TIME = 4,
  PLAN_ONE_HOME = 8, // the process has an outside parent, whose trace every step stays in
  PLAN_SAMPLED = 16, // the process span's trace is kept
  PLAN_PARENT_BASED = 32,
  PLAN_PAUSED = 64,
  PLAN_HOST = 128,
  PLAN_CONTENT = 256,
  PLAN_STEP_LINE = 512, // the sidecar begins a step at each pass of some line
  PLAN_CALLERS = 1024,
};

_Static_assert(sizeof(struct record) == 64, "a record is one cache line");
_Static_assert(sizeof(struct header) <= HEADER_BYTES, "the header overlaps the first ring");

#endif
