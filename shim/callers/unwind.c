// The formats are in the Linux Standard Base ("Exception Frames") and in DWARF 5, section 6.4.
#include "unwind.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

#ifdef __x86_64__
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16 };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_RETURN = 30 };
#endif

enum { OP_DEREF = 0x06, OP_BREG_FP = 0x70 + REGISTER_FP };
enum { MAX_REMEMBERED = 4 };

// In place of a register's offset.
enum { UNDEFINED = INT32_MAX, ELSEWHERE = INT32_MAX - 1, AT_FP = INT32_MAX - 2 };

// Reads only inside one segment of a module. Past that it gives zeros, and has failed.
struct reader {
  uintptr_t at, start, end;
  bool failed;
};

static uint64_t read_bytes(struct reader *in, size_t count) {
  uint64_t value = 0;
  if (in->at < in->start || in->at > in->end || count > in->end - in->at) {
    in->failed = true;
    return 0;
  }
  memcpy(&value, (const void *)in->at, count);
  in->at += count;
  return value;
}

static int64_t read_leb128(struct reader *in, bool is_signed) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 63; shift += 7) {
    uint64_t byte = read_bytes(in, 1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      return (int64_t)(is_signed && byte >= 0x40 ? value | UINT64_MAX << (shift + 7) : value);
    }
  }
  in->failed = true;
  return 0;
}

static uint64_t read_unsigned(struct reader *in) { return (uint64_t)read_leb128(in, false); }

static uint64_t read_signed(struct reader *in) { return (uint64_t)read_leb128(in, true); }

// The low bits of a pointer's encoding give its size.
static uint64_t read_encoded(struct reader *in, uint64_t encoding) {
  in->failed |= (encoding & 7) != 0 && (encoding & 7) != 3 && (encoding & 7) != 4;
  return read_bytes(in, (encoding & 7) == 3 ? 4 : 8);
}

// Runs the instructions that describe one function.
struct machine {
  struct rule rule, initial, remembered[MAX_REMEMBERED];
  unsigned remembered_count;
  uint64_t code_factor, data_factor;
  uintptr_t location;
};

static void save_at(struct machine *m, uint64_t reg, uint64_t offset) {
  if (reg == REGISTER_RETURN) {
    m->rule.return_at = (int32_t)offset;
  } else if (reg == REGISTER_FP) {
    m->rule.fp_at = (int32_t)offset;
  }
}

static void restore(struct machine *m, uint64_t reg) {
  save_at(m, reg, (uint64_t)(reg == REGISTER_FP ? m->initial.fp_at : m->initial.return_at));
}

static void set_base(struct machine *m, uint64_t reg) {
  m->rule.base = reg == REGISTER_SP ? BASE_SP : reg == REGISTER_FP ? BASE_FP : BASE_UNKNOWN;
}

// Skips an expression. Says whether it is the frame pointer plus an offset, perhaps dereferenced.
static bool read_expression(struct reader *in, bool dereferenced, int32_t *offset) {
  uint64_t length = read_unsigned(in);
  struct reader inside = *in;
  in->at += length;
  bool from_fp = read_bytes(&inside, 1) == OP_BREG_FP;
  *offset = (int32_t)read_signed(&inside);
  return from_fp && (!dereferenced || read_bytes(&inside, 1) == OP_DEREF) && inside.at == in->at;
}

// The instructions whose first operand is a register.
static void run_on_register(struct machine *m, struct reader *in, unsigned instruction) {
  uint64_t reg = read_unsigned(in);
  int32_t offset;
  switch (instruction) {
  case 0x05: // offset_extended
    save_at(m, reg, read_unsigned(in) * m->data_factor);
    break;
  case 0x06: // restore_extended
    restore(m, reg);
    break;
  case 0x07: // undefined
    save_at(m, reg, UNDEFINED);
    break;
  case 0x08: // same_value
    save_at(m, reg, 0);
    break;
  case 0x09: // register
    read_unsigned(in);
    save_at(m, reg, ELSEWHERE);
    break;
  case 0x0c: // def_cfa
    set_base(m, reg);
    m->rule.offset = (int32_t)read_unsigned(in);
    break;
  case 0x0d: // def_cfa_register
    set_base(m, reg);
    break;
  case 0x10: // expression
    save_at(m, reg, read_expression(in, false, &offset) && offset == 0 ? AT_FP : ELSEWHERE);
    break;
  case 0x11: // offset_extended_sf
    save_at(m, reg, read_signed(in) * m->data_factor);
    break;
  default:
    in->failed = true;
  }
}

static void run_instruction(struct machine *m, struct reader *in) {
  unsigned instruction = (unsigned)read_bytes(in, 1);
  unsigned operand = instruction & 0x3f;
  int32_t offset;
  switch (instruction > 0x3f ? instruction & 0xc0 : instruction) {
  case 0x40: // advance_loc
    m->location += operand * m->code_factor;
    break;
  case 0x80: // offset
    save_at(m, operand, read_unsigned(in) * m->data_factor);
    break;
  case 0xc0: // restore
    restore(m, operand);
    break;
  case 0x00: // nop
  case 0x2d: // AArch64's negate_ra_state
    break;
  case 0x02: // advance_loc1, 2 and 4
  case 0x03:
  case 0x04:
    m->location += read_bytes(in, instruction == 0x04 ? 4 : instruction - 1) * m->code_factor;
    break;
  case 0x0a: // remember_state
    in->failed |= m->remembered_count == MAX_REMEMBERED;
    m->remembered[m->remembered_count++ % MAX_REMEMBERED] = m->rule;
    break;
  case 0x0b: // restore_state
    in->failed |= m->remembered_count == 0;
    m->rule = m->remembered[--m->remembered_count % MAX_REMEMBERED];
    break;
  case 0x0e: // def_cfa_offset
    m->rule.offset = (int32_t)read_unsigned(in);
    break;
  case 0x0f: // def_cfa_expression
    m->rule.base = read_expression(in, true, &offset) ? BASE_STORED : BASE_UNKNOWN;
    m->rule.offset = offset;
    break;
  case 0x2e: // GNU_args_size
    read_unsigned(in);
    break;
  default:
    run_on_register(m, in, instruction);
  }
}

static void run(struct machine *m, struct reader *in, uintptr_t end, uintptr_t address) {
  for (uintptr_t before = 0; before < in->at && in->at < end && !in->failed;) {
    before = in->at;
    if (m->location <= address) {
      run_instruction(m, in);
    }
  }
}

// Reads the entry that several functions share, and returns the encoding of their addresses.
static uint64_t read_common_entry(struct machine *m, struct reader *in) {
  uintptr_t end = read_bytes(in, 4);
  end += in->at;
  in->at += 5; // its id and version
  struct reader letters = *in;
  while (read_bytes(in, 1) != 0) {
  }
  m->code_factor = read_unsigned(in);
  m->data_factor = read_signed(in);
  in->failed |= read_unsigned(in) != REGISTER_RETURN || read_bytes(&letters, 1) != 'z';
  uintptr_t instructions = read_unsigned(in);
  instructions += in->at;
  uint64_t encoding = 0;
  for (uint64_t letter; (letter = read_bytes(&letters, 1)) != 0;) {
    if (letter == 'R') {
      encoding = read_bytes(in, 1);
    } else if (letter == 'P') {
      read_encoded(in, read_bytes(in, 1));
    } else if (letter == 'L') {
      read_bytes(in, 1);
    }
  }
  in->at = instructions;
  run(m, in, end, UINTPTR_MAX);
  m->initial = m->rule;
  return encoding;
}

static struct rule read_function_entry(struct reader *in, uintptr_t start, uintptr_t address) {
  uintptr_t end = read_bytes(in, 4);
  end += in->at;
  struct reader common = *in;
  common.at -= read_bytes(in, 4);
  struct machine m = {0};
  uint64_t encoding = read_common_entry(&m, &common);
  read_encoded(in, encoding); // its start
  uint64_t length = read_encoded(in, encoding);
  uint64_t skipped = read_unsigned(in);
  in->at += skipped;
  m.location = start;
  run(&m, in, end, address);
  if (in->failed || common.failed || address - start >= length) {
    return (struct rule){.base = BASE_UNKNOWN};
  }
  if (m.rule.return_at == UNDEFINED) {
    m.rule.base = BASE_NONE;
  } else if (m.rule.return_at >= 0 ||
             (m.rule.base == BASE_STORED ? m.rule.fp_at != AT_FP : m.rule.fp_at > 0)) {
    m.rule.base = BASE_UNKNOWN;
  }
  return m.rule;
}

// The index is a sorted table of the functions' starts and entries, both counted from the index.
static struct rule search_index(struct reader *in, uintptr_t address) {
  enum { USUAL_HEADER = 0x3b031b01, HEADER_BYTES = 12, ROW_BYTES = 8 };
  uintptr_t index = in->at;
  in->failed |= (uint32_t)read_bytes(in, 8) != USUAL_HEADER;
  uint64_t low = 0;
  uint64_t high = read_bytes(in, 4);
  uint64_t found = 0;
  while (low < high) {
    uint64_t middle = (low + high) / 2;
    in->at = index + HEADER_BYTES + middle * ROW_BYTES;
    uint64_t row = read_bytes(in, ROW_BYTES);
    if (index + (int32_t)row <= address) {
      found = row;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  in->failed |= found == 0;
  in->at = index + (int32_t)(found >> 32);
  return read_function_entry(in, index + (int32_t)found, address);
}

// A reader of the segment around an address. It has failed if the module has none.
static struct reader reader_at(const struct dl_phdr_info *info, uintptr_t address, unsigned flag) {
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *each = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + each->p_vaddr;
    if (each->p_type == PT_LOAD && (each->p_flags & flag) && address - start < each->p_memsz) {
      return (struct reader){address, start, start + each->p_memsz, false};
    }
  }
  return (struct reader){.failed = true};
}

// The C library starts the program, threads, coroutines and signal handlers.
static bool is_c_library(const char *path) {
  const char *name = basename(path);
  return strncmp(name, "libc.so", 7) == 0 || strncmp(name, "libpthread.so", 13) == 0;
}

struct search {
  uintptr_t address;
  struct rule rule;
  uint64_t unloads;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct search *search = argument;
  search->unloads = info->dlpi_subs;
  if (reader_at(info, search->address, PF_X).failed) {
    return 0;
  }
  if (is_c_library(info->dlpi_name)) {
    search->rule.base = BASE_NONE;
    return 1;
  }
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    if (info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME) {
      struct reader in = reader_at(info, info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, PF_R);
      search->rule = search_index(&in, search->address);
    }
  }
  return 1;
}

struct rule unwind_rule(uintptr_t return_address, uint64_t *unloads) {
  struct search search = {.address = return_address - 1};
  search.rule.base = return_address == 0 ? BASE_NONE : BASE_UNKNOWN;
  dl_iterate_phdr(search_module, &search);
  *unloads = search.unloads;
  return search.rule;
}
