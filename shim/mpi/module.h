// Reads the dynamic sections of the loaded modules. Unlike dlsym it is safe while the dynamic
// linker is at work, and sees modules that were opened with local symbols.
#ifndef OMPTEL_MPI_MODULE_H
#define OMPTEL_MPI_MODULE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct module {
  const char *path; // empty for the program
  uintptr_t base;
  // Its place in the order of loading, and how many modules the process has unloaded.
  uint64_t place, unloaded;
  const ElfW(Phdr) * segments;
  int segment_count;
  const char *names;
  ElfW(Sym) * symbols;
  const uint32_t *gnu_hash, *sysv_hash;
  struct relocations {
    const ElfW(Rela) * first;
    size_t bytes;
    size_t nameless; // so many come first and name no symbol: in libLLVM, hundreds of thousands
  } relocations[2];
};

// Visits the modules in the order of loading, until visit returns true. None is added or removed
// meanwhile, and no other thread is in a visit.
void modules_visit(bool (*visit)(const struct module *module, void *state), void *state);

// Returns NULL unless the module defines the name, hidden or not.
ElfW(Sym) * module_symbol(const struct module *module, const char *name);

// No symbol at or past this index is one that the module defines.
uint32_t module_symbol_count(const struct module *module);

// Returns NULL unless the dynamic linker would find the name in the module.
void *module_address(const struct module *module, const char *name);

bool module_holds(const struct module *module, const void *address);

// Makes a part of one segment writable, or gives it its protection back.
bool module_allow_writes(const struct module *module, void *start, size_t bytes, bool allowed);

#endif
