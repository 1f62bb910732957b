// Each outermost parallel region is two records from the thread that begins it. The team's other
// threads need no ring: they leave their time spent waiting where that thread collects it.
#include "host.h"

#include "../callers/callers.h"
#include "../memory/pause.h"
#include "../ompt/words.h"
#include "../source/source.h"
#include "../source/source_calls.h"
#include "../source/source_elf.h"
#include "host_layout.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { MAX_TEAM = 4096, MAX_NESTED_WAITS = 61, SITE_BITS = 6 };

// Of the short regions at a site, one in so many has its wait collected. It is a prime, which few
// patterns of work fall in step with.
enum { SAMPLE_STRIDE = 31 };

// A region's data word tells its team what they are in: nothing, a region that is not recorded,
// or the id of the outermost region. `outermost` is added for that region's own team.
static const uint64_t unrecorded = 1ULL << 62;
static const uint64_t outermost = 1ULL << 63;

// One thread's waits in one region: at barriers, and at the taskwaits and taskgroups of its tasks.
struct member {
  _Alignas(128) _Atomic uint64_t ticks;
  _Atomic uint64_t waiting_since; // or 0
  _Atomic uint64_t region;
  // The tasks whose waits are open, and from which the thread has gone on to run another.
  const ompt_data *left[MAX_NESTED_WAITS];
};

// The latest short regions at one site whose waits were collected. Older ones count for less.
struct sample {
  const void *code;
  unsigned skips_left;
  float wait, length;
};

struct team {
  struct sample samples[1 << SITE_BITS];
  struct member members[MAX_TEAM];
};

// By ring, for the teams of that ring's thread.
static struct team *teams[MAX_RINGS];
static struct {
  _Alignas(64) uint64_t count;
} regions_begun[MAX_RINGS];
static struct module runtime;
static bool uses_tsc;
static int (*get_task_info)(int level, int *flags, ompt_data **task, void *frame, void *parallel,
                            int *thread);

THREAD_LOCAL bool host_in_kernel;

static THREAD_LOCAL struct {
  uint64_t inside;       // as a data word, without `outermost`
  unsigned depth;        // of the regions that this thread began
  unsigned own_depth;    // at which it began the outermost, or 0
  unsigned team_size;    // of that one
  const void *code;      // and where
  uint64_t began;        // and when
  struct member *member; // NULL unless it is in the team of a recorded region
  unsigned waits;        // that are open, one inside the other
  const void *fork_code; // these two are of the call that is about to begin a region
  const char *fork_location;
} self;

static inline void set(_Atomic uint64_t *word, uint64_t value) {
  atomic_store_explicit(word, value, memory_order_relaxed);
}

static inline uint64_t get(const _Atomic uint64_t *word) {
  return atomic_load_explicit(word, memory_order_relaxed);
}

// LLVM moves a region's word after its begin, so beside another tool ours goes by the task that
// began the region. That task's own word has the key before it. Inside teams or a serialized region
// the task moves too, and the team's other threads then go unseen.
static inline const void *key_of(const ompt_data *parent) {
  return parent != NULL ? (const char *)parent + 1 : NULL;
}

static inline void tell_team(const ompt_data *parent, ompt_data *word, uint64_t value) {
  if (words_are_shared) {
    words_store(key_of(parent), value);
  } else {
    *word = value;
  }
}

static inline uint64_t told_to_team(const ompt_data *word) {
  if (!words_are_shared) {
    return word_get(word);
  }
  ompt_data *parent = NULL;
  if (get_task_info != NULL) {
    get_task_info(1, NULL, &parent, NULL, NULL, NULL);
  }
  return words_find(key_of(parent));
}

static inline struct team *team_of(uint64_t id) { return teams[id % (1 << PARALLEL_RING_BITS)]; }

__attribute__((noinline, cold)) static bool make_team(unsigned ring) {
  int saved_errno = errno;
  void *team =
      mmap(NULL, sizeof **teams, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  errno = saved_errno;
  teams[ring] = team != MAP_FAILED ? team : NULL;
  return teams[ring] != NULL;
}

ALWAYS_INLINE void record_parallel(struct writer *writer, uint64_t time, uint8_t flags,
                                   int32_t code, struct parallel parallel) {
  enum { WAIT_WORD = offsetof(struct parallel, wait_ticks) / sizeof(uint64_t) };
  struct record record = {.time = time, .kind = RECORD_PARALLEL, .flags = flags, .code = code};
  record.looping = LOOPING + 1 + (flags == FLAG_END ? (WAIT_WORD + 1) * LOOPING_MEASURES : 0);
  __builtin_memcpy(record.payload, &parallel, sizeof parallel);
  writer_add(writer, record);
}

static uint64_t record_begin(const void *code, const char *location) {
  struct writer *writer = writer_current();
  uint32_t path = callers_find();
  uint64_t label = writer->ring != NULL ? source_note_directive(writer, code, location) : 0;
  if (!writer_has_space(writer, 1, MARGIN_TO_BEGIN) ||
      (teams[writer->index] == NULL && !make_team(writer->index))) {
    rings_tally(TALLY_OTHER, 0);
    return unrecorded;
  }
  uint64_t id = ++regions_begun[writer->index].count << PARALLEL_RING_BITS | writer->index;
  self.code = code;
  self.began = writer_now(writer);
  record_parallel(writer, self.began, FLAG_BEGIN, 0,
                  (struct parallel){id, (uintptr_t)code, label, 0, path});
  return id;
}

// LLVM ends a thread's wait at the last barrier only when it next needs that thread. So those
// waits are still open here, and end with the region.
static uint64_t collect_wait(uint64_t id, uint64_t now) {
  uint64_t wait = 0;
  for (unsigned i = 0; i < self.team_size && i < MAX_TEAM; i++) {
    const struct member *member = &team_of(id)->members[i];
    uint64_t since = get(&member->waiting_since);
    if (get(&member->region) == id) {
      wait += get(&member->ticks) + (since != 0 && since < now ? now - since : 0);
    }
  }
  return wait;
}

// Collecting takes a cache line from each other core, which costs as much as a very short region.
// So most of those are taken to wait for the same share of their time as a sample did.
static uint64_t wait_of(uint64_t id, uint64_t now) {
  uint64_t length = now - self.began;
  if (length >= SHORT_REGION_TICKS || id >> PARALLEL_RING_BITS <= EXACT_REGIONS) {
    return collect_wait(id, now);
  }
  struct sample *sample =
      &team_of(id)->samples[(uintptr_t)self.code * 0x9e3779b97f4a7c15 >> (64 - SITE_BITS)];
  if (sample->code != self.code) {
    *sample = (struct sample){.code = self.code};
  } else if (sample->skips_left > 0) {
    sample->skips_left--;
    return (uint64_t)(int64_t)(sample->wait / sample->length * (float)(int64_t)length);
  }
  uint64_t wait = collect_wait(id, now);
  sample->skips_left = SAMPLE_STRIDE - 1;
  sample->wait = (0.875F * sample->wait) + (float)wait;
  sample->length = (0.875F * sample->length) + (float)(length + 1);
  return wait;
}

static void record_end(uint64_t id) {
  struct writer *writer = writer_current();
  if (writer_has_space(writer, 1, MARGIN_TO_END)) {
    uint64_t now = writer_now(writer);
    record_parallel(writer, now, FLAG_END, (int32_t)self.team_size,
                    (struct parallel){.id = id, .wait_ticks = wait_of(id, now)});
  }
}

// Steps that a line begins go on during a pause.
__attribute__((noinline)) static void record_paused_site(const void *code, const char *location) {
  struct writer *writer = writer_current();
  if (writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    struct record record = {.looping = LOOPING, .kind = RECORD_PAUSED_SITE};
    record.region = (struct region){.id = RECORD_PARALLEL,
                                    .code = (uintptr_t)code,
                                    .location = source_note_directive(writer, code, location)};
    writer_put(writer, &record, MARGIN_TO_BEGIN, NULL, 0);
  }
}

static void on_parallel_begin(const ompt_data *task, const void *frame, ompt_data *word,
                              unsigned requested, int flags, const void *code) {
  (void)frame, (void)requested;
  const char *location = self.fork_location;
  self.fork_location = NULL;
  if (host_in_kernel) {
    tell_team(task, word, unrecorded);
    return;
  }
  self.depth++;
  // The runtime forks for itself too: for a league, for each of its teams, and for its helpers.
  // But a directive's code is also in the runtime after a tail call.
  bool from_runtime = module_holds(&runtime, (uintptr_t)code);
  location = from_runtime || code == self.fork_code ? location : NULL;
  bool is_directive =
      (flags & OMPT_PARALLEL_LEAGUE) == 0 && code != NULL && (location != NULL || !from_runtime);
  if (self.inside != 0 || !is_directive) {
    tell_team(task, word, self.inside);
    return;
  }
  self.own_depth = self.depth;
  self.team_size = 0;
  code = location != NULL ? self.fork_code : code;
  bool paused = is_paused();
  if (paused && pause_keeps_sites) {
    record_paused_site(code, location);
  }
  self.inside = paused ? unrecorded : record_begin(code, location);
  tell_team(task, word, self.inside | outermost);
}

static void on_parallel_end(ompt_data *word, const ompt_data *task, int flags, const void *code) {
  (void)word, (void)flags, (void)code;
  word_forget(key_of(task));
  if (host_in_kernel || self.depth == 0) {
    return;
  }
  self.depth--;
  if (self.depth + 1 != self.own_depth) {
    return;
  }
  if (self.inside != unrecorded) {
    record_end(self.inside);
  }
  self.inside = self.own_depth = 0;
  self.member = NULL;
  self.waits = 0;
}

static inline void start_timing(unsigned index) {
  if (self.inside != unrecorded && index < MAX_TEAM) {
    self.member = &team_of(self.inside)->members[index];
    set(&self.member->region, self.inside);
    set(&self.member->ticks, 0);
    set(&self.member->waiting_since, 0);
  }
}

static void on_implicit_task(int endpoint, const ompt_data *word, const ompt_data *task,
                             unsigned team_size, unsigned index, int flags) {
  (void)task, (void)flags;
  if (endpoint != FLAG_BEGIN || host_in_kernel) {
    return;
  }
  if (self.depth > 0) { // this thread began the region
    if (self.depth == self.own_depth) {
      self.team_size = team_size;
      start_timing(0);
    }
    return;
  }
  uint64_t value = told_to_team(word);
  self.inside = value & ~outermost;
  self.member = NULL;
  self.waits = 0;
  if (value & outermost) {
    start_timing(index);
  }
  if (self.inside != 0 && self.inside != unrecorded) {
    writer_join(self.inside);
  }
}

static inline void start_waiting(void) { set(&self.member->waiting_since, clock_ticks(uses_tsc)); }

static inline void stop_waiting(void) {
  uint64_t since = get(&self.member->waiting_since);
  if (since != 0) {
    set(&self.member->waiting_since, 0);
    set(&self.member->ticks, get(&self.member->ticks) + (clock_ticks(uses_tsc) - since));
  }
}

static inline bool is_timed(void) {
  return self.member != NULL && self.depth == self.own_depth && !host_in_kernel;
}

static void on_wait(int kind, int endpoint, const ompt_data *word, const ompt_data *task,
                    const void *code) {
  (void)task, (void)code;
  if (!is_timed() || kind == OMPT_SYNC_REDUCTION) {
    return;
  }
  if (endpoint == FLAG_BEGIN) {
    self.waits++;
    start_waiting();
    return;
  }
  self.waits -= self.waits > 0;
  if (word != NULL && kind != OMPT_SYNC_LAST_BARRIER) { // else the region is over
    stop_waiting();
  }
}

// A waiting task is known by the first switch away from it, since LLVM gives a taskgroup's wait
// only a copy of the task's word.
void host_switch_task(const ompt_data *prior, const ompt_data *next) {
  if (self.waits == 0 || !is_timed()) {
    return;
  }
  const ompt_data **left =
      self.waits <= MAX_NESTED_WAITS ? &self.member->left[self.waits - 1] : NULL;
  if (get(&self.member->waiting_since) != 0) {
    stop_waiting();
    if (left != NULL) {
      *left = prior;
    }
  } else if (left != NULL && *left == next) {
    start_waiting();
  }
}

static void observe_fork(const void *code, const char *location) {
  // One entry point may call another with the same location.
  if (location != self.fork_location || !module_holds(&runtime, (uintptr_t)code)) {
    self.fork_code = code;
    self.fork_location = location;
  }
}

void host_intercept(const void *in_runtime) { calls_intercept_forks(in_runtime, observe_fork); }

void host_register(ompt_set_callback set_callback, ompt_lookup lookup, const void *in_runtime) {
  get_task_info = (__typeof__(get_task_info))lookup("ompt_get_task_info");
  elf_find_module((uintptr_t)in_runtime, &runtime, NULL);
  if (module_holds(&runtime, getauxval(AT_PHDR))) { // linked statically: its code is the program's
    runtime = (struct module){0};
  }
  uses_tsc = rings_use_tsc();
  set_callback(OMPT_PARALLEL_BEGIN, (ompt_function)on_parallel_begin);
  set_callback(OMPT_PARALLEL_END, (ompt_function)on_parallel_end);
  set_callback(OMPT_IMPLICIT_TASK, (ompt_function)on_implicit_task);
  set_callback(OMPT_SYNC_REGION_WAIT, (ompt_function)on_wait);
}
