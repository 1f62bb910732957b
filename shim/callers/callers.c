// Each thread keeps a tree of the paths that it has seen, with the innermost frame at the root. A
// node holds the rule for its frame, so the unwind tables are read only for a new node, and a known
// path costs a few loads for each frame. A path's id is the number of its last node.
//
// A walk depends only on where it starts and on the words that it reads. In a loop, the next walk
// can be foreseen from the last ones, and it is then enough to see that those words are unchanged.
#include "callers.h"

#include "../source/source.h"
#include "../source/source_layout.h"
#include "unwind.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUCKET_BITS = 11, SMALLEST_PAGE = 4096, WORD = sizeof(uintptr_t) };

struct node {
  _Alignas(32) uintptr_t address; // the return address into this frame
  struct rule rule;
  bool sent;       // the path that ends here
  uint16_t inner;  // the node before this one; 0 is the root
  uint16_t latest; // the node that followed this one last time
  uint16_t next_in_bucket;
};

// Memory that is known to be readable.
struct extent {
  uintptr_t start, end;
};

enum { WALK_BITS = 9, MAX_READS = 46 };

struct walk {
  struct extent stack;
  uintptr_t first_address;
  unsigned generation;
  uint16_t id;         // 0 if the walk is not to be repeated
  uint16_t read_count; // above MAX_READS if some are not listed
  struct {
    const uintptr_t *slot;
    uintptr_t value;
  } reads[MAX_READS];
};

struct tree {
  unsigned generation, count;
  uint32_t history;                  // the last two ids
  struct walk walks[1 << WALK_BITS]; // by the history before them
  uint16_t buckets[1 << BUCKET_BITS];
  uint64_t addresses[MAX_PATH_DEPTH]; // of the path that is being sent
  struct node nodes[MAX_PATH_NODES];
};

bool callers_are_on;

static struct tree *trees[MAX_RINGS];
static _Atomic uint64_t known_unloads;
static THREAD_LOCAL struct extent own_stack;

// Returns the ring's tree with no path in it, or NULL.
__attribute__((noinline, cold)) static struct tree *empty_tree(const struct writer *writer) {
  struct tree *tree = trees[writer->index];
  if (tree == NULL) {
    int saved_errno = errno;
    tree = mmap(NULL, sizeof *tree, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    if (tree == MAP_FAILED) {
      return NULL;
    }
  }
  memset(tree->buckets, 0, sizeof tree->buckets);
  tree->nodes[0] = (struct node){.address = UINTPTR_MAX};
  tree->count = 1;
  tree->generation = source_generation;
  trees[writer->index] = tree;
  return tree;
}

// Returns the node that follows another for a return address, or NULL if the tree is full.
__attribute__((noinline)) static struct node *follow(struct tree *tree, struct node *inner,
                                                     uintptr_t address) {
  uint16_t from = (uint16_t)(inner - tree->nodes);
  uint16_t *bucket =
      &tree->buckets[(address + ((uint64_t)from << 32)) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
  uint16_t at = *bucket;
  while (at != 0 && (tree->nodes[at].address != address || tree->nodes[at].inner != from)) {
    at = tree->nodes[at].next_in_bucket;
  }
  if (at == 0 && tree->count == MAX_PATH_NODES) {
    return NULL;
  }
  if (at == 0) {
    uint64_t unloads;
    struct rule rule = unwind_rule(address, &unloads);
    if (atomic_exchange(&known_unloads, unloads) != unloads) {
      source_forget();
    }
    at = (uint16_t)tree->count++;
    tree->nodes[at] = (struct node){address, rule, .inner = from, .next_in_bucket = *bucket};
    *bucket = at;
  }
  inner->latest = at;
  return &tree->nodes[at];
}

__attribute__((noinline, cold)) static bool send_path(struct writer *writer, struct tree *tree,
                                                      struct node *last) {
  if (!writer_has_space(writer, 1, MARGIN_TO_BEGIN)) {
    return false;
  }
  size_t count = 0;
  for (struct node *node = last; node != tree->nodes && count < MAX_PATH_DEPTH;
       node = &tree->nodes[node->inner]) {
    tree->addresses[count++] = node->address;
    source_note_code(writer, (const void *)node->address);
  }
  struct record record = {.kind = last->rule.base == BASE_NONE ? RECORD_PATH : RECORD_CUT_PATH,
                          .code = (int32_t)(last - tree->nodes)};
  last->sent = writer_put(writer, &record, MARGIN_TO_BEGIN, (const char *)tree->addresses,
                          count * sizeof *tree->addresses);
  return last->sent;
}

// Returns the end of what is surely readable from an address on the current stack.
__attribute__((noinline, cold)) static uintptr_t end_of_stack(uintptr_t address) {
  if (own_stack.end == 0) {
    int saved_errno = errno;
    own_stack = (struct extent){1, 1};
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      void *start = NULL;
      size_t bytes = 0;
      pthread_attr_getstack(&attributes, &start, &bytes);
      pthread_attr_destroy(&attributes);
      own_stack = (struct extent){(uintptr_t)start, (uintptr_t)start + bytes};
    }
    errno = saved_errno;
  }
  bool is_own = own_stack.start <= address && address < own_stack.end;
  return is_own ? own_stack.end : (address | (SMALLEST_PAGE - 1)) + 1;
}

// The stack of a coroutine or a signal handler has no known end, so the kernel is asked. It reads
// the signal set before it refuses the request, and changes nothing.
__attribute__((noinline, cold)) static bool kernel_can_read(uintptr_t address) {
  int saved_errno = errno;
  bool readable = address >= SMALLEST_PAGE &&
                  syscall(SYS_rt_sigprocmask, -1, address, NULL, WORD) != 0 && errno == EINVAL;
  errno = saved_errno;
  return readable;
}

static inline bool read_word(struct walk *walk, uintptr_t address, uintptr_t *word) {
  if (address % WORD != 0) {
    return false;
  }
  if (__builtin_expect(address - walk->stack.start >= walk->stack.end - walk->stack.start, 0)) {
    walk->read_count = MAX_READS + 1; // it may not be readable next time
    if (!kernel_can_read(address)) {
      return false;
    }
  }
  *word = *(const uintptr_t *)address;
  if (walk->read_count < MAX_READS) {
    walk->reads[walk->read_count].slot = (const uintptr_t *)address;
    walk->reads[walk->read_count].value = *word;
  }
  walk->read_count++;
  return true;
}

struct frame {
  uintptr_t address, sp;
  uintptr_t fp_slot; // where the frame pointer's value is, which few frames need
};

// Goes on to a frame's caller, if there is one and it can be found.
static inline bool step_out(struct frame *frame, const struct rule *rule, struct walk *walk) {
  uintptr_t top = frame->sp + rule->offset;
  uintptr_t fp = 0;
  if (rule->base != BASE_SP) {
    if (rule->base < BASE_SP || !read_word(walk, frame->fp_slot, &fp)) {
      return false;
    }
    top = fp + rule->offset;
    if (rule->base == BASE_STORED && !read_word(walk, top, &top)) {
      return false;
    }
  }
  if (rule->fp_at != 0) {
    frame->fp_slot = rule->base == BASE_STORED ? fp : top + rule->fp_at;
  }
  frame->sp = top;
  return read_word(walk, top + rule->return_at, &frame->address);
}

static inline uintptr_t without_signature(uintptr_t address) {
#ifdef __aarch64__
  return address & ((1ULL << 48) - 1); // pointer authentication uses the bits above
#else
  return address;
#endif
}

// Walks the stack that walk names, and lists there what it reads.
__attribute__((noinline)) static uint16_t walk_stack(struct writer *writer, struct tree *tree,
                                                     struct walk *walk, uintptr_t sp) {
  struct frame frame = {walk->first_address, sp, walk->stack.start};
  struct node *node = tree->nodes;
  walk->read_count = 0;
  for (unsigned depth = 0; depth < MAX_PATH_DEPTH; depth++) {
    uintptr_t address = without_signature(frame.address);
    struct node *next = &tree->nodes[node->latest];
    if (__builtin_expect(next->address != address, 0)) {
      next = follow(tree, node, address);
      if (next == NULL) {
        break;
      }
    }
    node = next;
    if (!step_out(&frame, &node->rule, walk)) {
      break;
    }
  }
  bool is_known = node == tree->nodes || node->sent || send_path(writer, tree, node);
  return is_known ? (uint16_t)(node - tree->nodes) : 0;
}

static inline bool reads_the_same(const struct walk *walk) {
  for (unsigned i = 0; i < walk->read_count; i++) {
    if (*walk->reads[i].slot != walk->reads[i].value) {
      return false;
    }
  }
  return true;
}

__attribute__((noinline)) uint32_t callers_find(void) {
  struct writer *writer = writer_current();
  if (!callers_are_on || writer->ring == NULL) {
    return 0;
  }
  struct tree *tree = trees[writer->index];
  if (tree == NULL ||
      tree->generation != atomic_load_explicit(&source_generation, memory_order_relaxed)) {
    tree = empty_tree(writer);
    if (tree == NULL) {
      return 0;
    }
  }
  // The caller's frame pointer is saved at the frame address.
  struct extent stack = {(uintptr_t)__builtin_frame_address(0), own_stack.end};
  if (stack.start - own_stack.start >= own_stack.end - own_stack.start) {
    stack.end = end_of_stack(stack.start);
  }
  uintptr_t address = (uintptr_t)__builtin_return_address(0);
  struct walk *walk = &tree->walks[tree->history * 0x9e3779b1 >> (32 - WALK_BITS)];
  uint16_t id = walk->id;
  if (id == 0 || walk->stack.start != stack.start || walk->stack.end != stack.end ||
      walk->first_address != address || walk->generation != tree->generation ||
      !reads_the_same(walk)) {
    walk->stack = stack;
    walk->first_address = address;
    walk->generation = tree->generation;
    id = walk_stack(writer, tree, walk, (uintptr_t)__builtin_dwarf_cfa());
    walk->id = walk->read_count <= MAX_READS ? id : 0;
  }
  tree->history = tree->history << 16 | id;
  return id;
}
