#include "call.h"

#include "bytes.h"
#include "children.h"
#include "polls.h"
#include "wrappers.h"

#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

bool calls_are_concurrent;
static _Atomic bool has_cancelled; // until then no status needs to be asked
static bool has_world;             // a program that uses only sessions has none

struct call {
  struct arguments arguments;
  struct answers answers;
  const struct function *function;
  const void *code;
  int number; // of the function
  bool paused;
};

static void describe_world(void) {
  union draft draft = {.record = {.kind = RECORD_MPI_WORLD, .code = SIGHT_ALL}};
  draft.world = (struct mpi_world){HANDLE(library.world), HANDLE(library.self), 0, 0};
  library.Comm_rank(library.world, &draft.world.rank);
  library.Comm_size(library.world, &draft.world.size);
  tracing_put(&draft, MARGIN_INSIDE_REGION, NULL, 0);
  has_world = true;
  int level;
  library.Query_thread(&level);
  calls_are_concurrent = level == MPI_THREAD_MULTIPLE;
}

static void describe_group(MPI_Comm comm, bool remote) {
  enum { BATCH = 64 }; // few, because the thread's stack may be small
  MPI_Group group;
  MPI_Group world;
  int size;
  (remote ? library.Comm_remote_size : library.Comm_size)(comm, &size);
  (remote ? library.Comm_remote_group : library.Comm_group)(comm, &group);
  library.Comm_group(library.world, &world);
  for (int next = 0; next < size;) {
    int ranks[BATCH];
    int32_t in_world[BATCH];
    int count = 0;
    while (count < BATCH && next < size) {
      ranks[count++] = next++;
    }
    library.Group_translate_ranks(group, count, ranks, world, in_world);
    tracing_put_text(RECORD_MPI_MEMBERS, remote, in_world, count * sizeof *in_world);
  }
  library.Group_free(&group);
  library.Group_free(&world);
}

static void describe_members(MPI_Comm comm) {
  int has_two_groups = 0;
  library.Comm_test_inter(comm, &has_two_groups);
  describe_group(comm, false);
  if (has_two_groups) {
    describe_group(comm, true);
  }
}

static void describe_buffers(enum mpi_role role, const struct arguments *a) {
  uint64_t first = bytes_address(a->address, a->count, a->type);
  struct mpi_buffers buffers = {.received = first};
  if (role == ROLE_EXCHANGE) { // one that replaces its buffer has no reply of its own
    buffers.sent = first;
    if (a->reply_type != 0) {
      buffers.received = bytes_address(a->reply, a->reply_count, a->reply_type);
    }
  } else if (role == ROLE_SEND || role == ROLE_PREPARE_SEND) {
    buffers = (struct mpi_buffers){.sent = first};
  }
  tracing_put_words(identity_of(RECORD_MPI_BUFFERS, 0, 0), buffers.sent, buffers.received, 0, 0, 0,
                    0, MARGIN_INSIDE_REGION);
}

static bool allows_overtaking(MPI_Info info) {
  char value[8];
  int found = 0;
  if (info != 0 && info != library.no_info) {
    library.Info_get(info, "mpi_assert_allow_overtaking", sizeof value - 1, value, &found);
  }
  return found && strcmp(value, "false") != 0;
}

static int32_t rank_of(int rank) {
  if (rank >= 0) {
    return rank;
  }
  return rank == MPI_ANY_SOURCE ? RANK_ANY : rank == MPI_ROOT ? RANK_ROOT : RANK_NONE;
}

INLINE struct mpi_arrival arrival_of(const MPI_Status *status) {
  MPI_Count bytes = -1;
  library.Get_elements_x(status, library.byte, &bytes);
  return (struct mpi_arrival){bytes, rank_of(status->MPI_SOURCE), status->MPI_TAG};
}

void call_lose(void) {
  has_gap = true;
  if (!tracing_is_paused()) {
    host->count_lost();
  }
}

INLINE bool begin(const struct call *call) {
  const struct arguments *a = &call->arguments;
  uint64_t handle = 0;
  if (call->function->role == ROLE_FETCH && a->message != 0) {
    handle = HANDLE(*(MPI_Message *)a->message);
  } else if (call->function->role == ROLE_WAIT && call->answers.total == 1) {
    handle = HANDLE(call->answers.handles[0]);
  }
  MPI_Comm comm = a->old_comm != 0 ? *(MPI_Comm *)a->old_comm : (MPI_Comm)a->comm;
  int32_t source_tag = (int)a->source_tag == MPI_ANY_TAG ? TAG_ANY : (int)a->source_tag;
  uint8_t flags = FLAG_BEGIN | (call->paused ? FLAG_MPI_PAUSED : 0);
  uint32_t path = call->paused ? 0 : host->find_callers();
  bool written =
      tracing_put_words(identity_of(RECORD_MPI_BEGIN, flags, call->number), (uintptr_t)call->code,
                        HANDLE(comm), handle, word_of(rank_of((int)a->dest), (int)a->tag),
                        word_of(rank_of((int)a->source), source_tag), path, MARGIN_TO_BEGIN);
  if (!written) {
    call_lose();
  }
  return written;
}

static void put_request(MPI_Request handle, const MPI_Status *status) {
  if (handle == library.no_request) {
    return;
  }
  struct mpi_arrival arrival = {0};
  int cancelled = 0;
  if (status != NULL) {
    arrival = arrival_of(status);
    if (atomic_load_explicit(&has_cancelled, memory_order_relaxed)) {
      library.Test_cancelled(status, &cancelled);
    }
  }
  tracing_put_words(identity_of(RECORD_MPI_REQUEST, 0, cancelled), HANDLE(handle),
                    (uint64_t)arrival.bytes, word_of(arrival.source, arrival.tag), 0, 0, 0,
                    MARGIN_INSIDE_REGION);
}

static void put_requests(const struct answers *answers) {
  for (int i = 0; i < answers->total; i++) {
    put_request(answers->handles[i], NULL);
  }
}

// Describes the world or the communicator that a call has made, and returns the latter's handle.
__attribute__((noinline)) static uint64_t describe_made(const struct call *call) {
  enum mpi_role role = call->function->role;
  if (role == ROLE_INIT) {
    describe_world();
    return 0;
  }
  MPI_Comm made = *(MPI_Comm *)call->arguments.new_comm;
  if (made == library.no_comm) {
    return 0;
  }
  if (role == ROLE_CREATE && has_world) {
    describe_members(made);
  }
  return HANDLE(made);
}

INLINE struct mpi_end describe_success(const struct call *call) {
  struct mpi_end end = {0};
  const struct arguments *a = &call->arguments;
  enum mpi_role role = call->function->role;
  const MPI_Status *statuses = (const MPI_Status *)a->status;
  if (completes_requests(role)) {
    for (int i = 0, count = answers_count(&call->answers, role, a); i < count; i++) {
      put_request(call->answers.handles[a->index != 0 ? ((int *)a->index)[i] : i], &statuses[i]);
    }
    return end;
  }
  end.bytes = call->function->parts != PARTS_NONE ? bytes_of(call->function, a) : -1;
  end.request = a->request != 0 ? HANDLE(*(MPI_Request *)a->request) : 0;
  if (role >= ROLE_RECEIVE && role <= ROLE_FETCH && a->request == 0) {
    end.arrival = arrival_of(statuses);
  }
  if (program_offloads && (a->address | a->reply) != 0) {
    describe_buffers(role, a);
  }
  if (role == ROLE_MATCH) {
    end.made = HANDLE(*(MPI_Message *)a->message);
  } else if (role == ROLE_INIT || a->new_comm != 0) {
    end.made = describe_made(call);
  }
  return end;
}

__attribute__((noinline, cold)) static void end_in_failure(const struct call *call,
                                                           uint64_t started, int error) {
  if (completes_requests(call->function->role)) { // any of them may be gone
    put_requests(&call->answers);
  }
  union draft draft = {
      .record = {.looping = LOOPING, .kind = RECORD_MPI_END, .flags = FLAG_END, .code = error}};
  draft.end.started = started;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  library.Error_string(error, text, &length);
  tracing_put(&draft, MARGIN_TO_END, text, length);
}

INLINE void end(const struct call *call, uint64_t started, int error) {
  if (error != MPI_SUCCESS) {
    end_in_failure(call, started, error);
    return;
  }
  struct mpi_end done = describe_success(call);
  uint8_t flags =
      FLAG_END | (allows_overtaking((MPI_Info)call->arguments.info) ? FLAG_MPI_OVERTAKING : 0);
  tracing_put_words(identity_of(RECORD_MPI_END, flags, 0), started, done.request, done.made,
                    (uint64_t)done.bytes, (uint64_t)done.arrival.bytes,
                    word_of(done.arrival.source, done.arrival.tag), MARGIN_TO_END);
}

static void end_with_no_span(void) {
  union draft draft = {.record = {.kind = RECORD_MPI_END, .flags = FLAG_END | FLAG_MPI_NOTHING}};
  tracing_put(&draft, MARGIN_TO_END, NULL, 0);
}

void call_record_poll(int function, const void *code, struct arguments arguments,
                      struct answers answers, uint64_t started, int error) {
  struct call call = {arguments, answers, &functions[function], code, function, started == 0};
  polls_end_runs();
  if (begin(&call)) {
    end(&call, started, error);
  }
}

// The callee reads only as many words as it has parameters.
static int pass_on(void *next, const word *w, int count) {
  if (count <= FEW_PARAMETERS) {
    return ((int (*)(word, ...))next)(w[0], w[1], w[2], w[3], w[4], w[5]);
  }
  return ((int (*)(word, ...))next)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9],
                                    w[10], w[11], w[12]);
}

// MPI_Improbe competes with other threads' receives, which must be known to overlap with it. So
// where there may be such threads its begin is not held back, as that of other polls is.
__attribute__((noinline)) static int trace_rival_poll(const struct call *call, const word *words,
                                                      void *next) {
  bool unbroken = polls_are_unbroken();
  bool begun = begin(call);
  uint64_t started = host->ticks();
  int error = pass_on(next, words, call->function->parameter_count);
  if (!begun) {
    return error;
  }
  if (error != MPI_SUCCESS || *(int *)call->arguments.flag) {
    end(call, 0, error);
    polls_end_runs();
    return error;
  }
  end_with_no_span();
  if (unbroken) {
    polls_skip_records();
  }
  if (!call->paused) {
    polls_count_timed(call->number, call->code, started);
  }
  return error;
}

// After a stub library's MPI_Init, the real MPI would abort at our first question.
static bool was_stub(enum mpi_role role) {
  int initialized = 0;
  return role == ROLE_INIT && (library.Initialized(&initialized) != MPI_SUCCESS || !initialized);
}

static int trace(const struct call *call, word *words, void *next) {
  enum mpi_role role = call->function->role;
  if (role == ROLE_FINALIZE) {
    polls_end_all_runs();
  } else if (polls_have_runs()) {
    polls_end_runs();
  }
  if (role == ROLE_CANCEL) {
    has_cancelled = true;
  }
  // Calls are recorded during a pause too, since later ids and the numbers of steps rest on them.
  bool begun = begin(call);
  if (begun && !completes_requests(role)) {
    put_requests(&call->answers);
  }
  struct children *children = role == ROLE_SPAWN ? children_trace(call->function, words) : NULL;
  int error = pass_on(next, words, call->function->parameter_count);
  if (children != NULL) {
    children_free(children);
  }
  if (was_stub(role)) {
    if (begun) {
      end_with_no_span();
    }
    tracing_stand_aside(SIGHT_STUB);
  } else if (begun) {
    end(call, 0, error);
  }
  return error;
}

// MPI gives these levels a meaning, and leaves the others to each tool.
static int control(const word *words, void *next) {
  int level = (int)words[0];
  if (level >= 0 && level <= 2) {
    polls_end_runs();
    host->control(level == 0 ? CONTROL_PAUSE : level == 1 ? CONTROL_START : CONTROL_FLUSH);
  }
  return pass_on(next, words, functions[NUMBER_Pcontrol].parameter_count);
}

int call_trace(int number, word *words, void *next, const void *caller) {
  const struct function *function = &functions[number];
  word outer = frame_enter(FRAME_MPI);
  struct call call;
  explicit_bzero(&call.arguments, sizeof call.arguments); // several times as fast as `rep stos`
  call.function = function;
  call.number = number;
  call.code = frame_site(outer, caller);
  call.paused = tracing_is_paused();
  for (int i = 0; i < function->parameter_count; i++) {
    ((word *)&call.arguments)[function->members[i]] = words[i];
  }
  struct answer_space space;
  int error;
  if (function->role == ROLE_CONTROL) {
    error = control(words, next);
  } else if (!answers_prepare(&call.answers, &space, function->role, &call.arguments)) {
    call_lose();
    error = pass_on(next, words, function->parameter_count);
  } else {
    int last = function->parameter_count - 1; // a status, which may be ours by now, comes last
    words[last] = ((word *)&call.arguments)[function->members[last]];
    error = (function->form == FORM_POLL ? trace_rival_poll(&call, words, next)
                                         : trace(&call, words, next));
    answers_free(&call.answers);
  }
  frame_leave(outer);
  return error;
}
