#include "module.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Phdr) *
    segment_at(const struct module *module, unsigned type, uintptr_t address) {
  for (int i = 0; i < module->segment_count; i++) {
    const ElfW(Phdr) *segment = &module->segments[i];
    if (segment->p_type == type && address - module->base - segment->p_vaddr < segment->p_memsz) {
      return segment;
    }
  }
  return NULL;
}

static void read_dynamic_section(struct module *module, const ElfW(Dyn) * entry) {
  for (; entry->d_tag != DT_NULL; entry++) {
    uintptr_t value = entry->d_un.d_ptr;
    // A read-only dynamic section is not relocated.
    void *address = (void *)(value < module->base ? module->base + value : value);
    switch (entry->d_tag) {
    case DT_STRTAB:
      module->names = address;
      break;
    case DT_SYMTAB:
      module->symbols = address;
      break;
    case DT_GNU_HASH:
      module->gnu_hash = address;
      break;
    case DT_HASH:
      module->sysv_hash = address;
      break;
    case DT_RELA:
    case DT_JMPREL:
      module->relocations[entry->d_tag == DT_JMPREL].first = address;
      break;
    case DT_RELASZ:
    case DT_PLTRELSZ:
      module->relocations[entry->d_tag == DT_PLTRELSZ].bytes = value;
      break;
    case DT_RELACOUNT:
      module->relocations[0].nameless = value;
      break;
    default:
      break;
    }
  }
}

struct visitor {
  bool (*visit)(const struct module *module, void *state);
  void *state;
  uint64_t visited;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  struct visitor *visitor = data;
  struct module module = {.path = info->dlpi_name,
                          .base = info->dlpi_addr,
                          .place = visitor->visited++,
                          .unloaded = info->dlpi_subs,
                          .segments = info->dlpi_phdr,
                          .segment_count = info->dlpi_phnum};
  for (int i = 0; i < module.segment_count; i++) {
    if (module.segments[i].p_type == PT_DYNAMIC) {
      read_dynamic_section(&module, (const void *)(module.base + module.segments[i].p_vaddr));
    }
  }
  return module.symbols != NULL && visitor->visit(&module, visitor->state);
}

void modules_visit(bool (*visit)(const struct module *module, void *state), void *state) {
  dl_iterate_phdr(visit_one, &(struct visitor){visit, state, 0});
}

static bool defines(const struct module *module, uint32_t index, const char *name) {
  const ElfW(Sym) *symbol = &module->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && strcmp(module->names + symbol->st_name, name) == 0;
}

// The header has the number of buckets, the first symbol in them, and the words of a Bloom filter.
static const uint32_t *gnu_buckets(const uint32_t *header) {
  return header + 4 + header[2] * (sizeof(uintptr_t) / sizeof *header);
}

// These go by the symbol's index. The low bit marks a bucket's last hash.
static const uint32_t *gnu_hashes(const uint32_t *header) {
  return gnu_buckets(header) + header[0] - header[1];
}

static uint32_t look_up_gnu(const struct module *module, const char *name) {
  uint32_t hash = 5381;
  for (const char *c = name; *c != '\0'; c++) {
    hash = hash * 33 + (unsigned char)*c;
  }
  const uint32_t *header = module->gnu_hash;
  const uint32_t *hashes = gnu_hashes(header);
  for (uint32_t index = gnu_buckets(header)[hash % header[0]]; index != 0; index++) {
    if ((hashes[index] | 1) == (hash | 1) && defines(module, index, name)) {
      return index;
    }
    if ((hashes[index] & 1) != 0) { // the bucket's last
      break;
    }
  }
  return 0;
}

static uint32_t look_up_sysv(const struct module *module, const char *name) {
  uint32_t hash = 0;
  for (const char *c = name; *c != '\0'; c++) {
    hash = (hash << 4) + (unsigned char)*c;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const uint32_t *buckets = module->sysv_hash + 2;
  const uint32_t *chains = buckets + module->sysv_hash[0];
  uint32_t index = buckets[hash % module->sysv_hash[0]];
  while (index != 0 && !defines(module, index, name)) {
    index = chains[index];
  }
  return index;
}

ElfW(Sym) * module_symbol(const struct module *module, const char *name) {
  uint32_t index = 0;
  if (module->gnu_hash != NULL && module->gnu_hash[0] != 0) {
    index = look_up_gnu(module, name);
  } else if (module->sysv_hash != NULL && module->sysv_hash[0] != 0) {
    index = look_up_sysv(module, name);
  }
  return index != 0 ? &module->symbols[index] : NULL;
}

uint32_t module_symbol_count(const struct module *module) {
  const uint32_t *header = module->gnu_hash;
  if (header == NULL) {
    return module->sysv_hash != NULL ? module->sysv_hash[1] : 0;
  }
  uint32_t last = 0;
  for (uint32_t i = 0; i < header[0]; i++) {
    last = gnu_buckets(header)[i] > last ? gnu_buckets(header)[i] : last;
  }
  while (last != 0 && (gnu_hashes(header)[last] & 1) == 0) {
    last++;
  }
  return last + 1;
}

void *module_address(const struct module *module, const char *name) {
  const ElfW(Sym) *symbol = module_symbol(module, name);
  if (symbol == NULL || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL) {
    return NULL;
  }
  return (void *)(module->base + symbol->st_value);
}

bool module_holds(const struct module *module, const void *address) {
  return segment_at(module, PT_LOAD, (uintptr_t)address) != NULL;
}

bool module_allow_writes(const struct module *module, void *start, size_t bytes, bool allowed) {
  uintptr_t page_bytes = (uintptr_t)getpagesize();
  uintptr_t page = (uintptr_t)start / page_bytes * page_bytes;
  unsigned flags = segment_at(module, PT_LOAD, (uintptr_t)start)->p_flags;
  // The dynamic linker seals the pages that end inside this segment.
  bool sealed = segment_at(module, PT_GNU_RELRO, page + page_bytes - 1) != NULL;
  if ((flags & PF_W) != 0 && !sealed) {
    return true;
  }
  int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0) | (allowed ? PROT_WRITE : 0);
  return mprotect((void *)page, (uintptr_t)start + bytes - page, protection) == 0;
}
