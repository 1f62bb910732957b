// The modules that the dynamic linker has loaded. These calls take its lock and may change errno.
#ifndef OMPTEL_SOURCE_ELF_H
#define OMPTEL_SOURCE_ELF_H

#include "source_layout.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

static inline bool module_holds(const struct module *module, uintptr_t address) {
  return address - module->start < module->end - module->start;
}

// Finds the module around an address. path may be NULL, or has space for PATH_MAX bytes.
bool elf_find_module(uintptr_t address, struct module *module, char *path);

// Gives the base name of the library around an address, or NULL.
const char *elf_module_name(const void *address);

struct redirection {
  const char *name;
  uintptr_t to;
  uintptr_t from; // set before any call arrives at `to`; 0 if nothing defines the name
};

// Sends the calls of a library's functions to others, where that can be done: those of the modules
// that are loaded, and of those to come. Returns false if no module's name contains the library's.
bool elf_redirect(const char *library, struct redirection *list, size_t count);
// Redirects only the calls that the module around an address makes, even to its own function.
void elf_redirect_in(const void *in_module, struct redirection one);

#endif
