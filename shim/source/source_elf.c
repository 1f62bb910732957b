#include "source_elf.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__
enum { JUMP_SLOT = R_X86_64_JUMP_SLOT, GLOB_DAT = R_X86_64_GLOB_DAT };
#else
enum { JUMP_SLOT = R_AARCH64_JUMP_SLOT, GLOB_DAT = R_AARCH64_GLOB_DAT };
#endif

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *info, unsigned type,
                                    uintptr_t address) {
  for (const Elf64_Phdr *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
       each++) {
    if (each->p_type == type && address - info->dlpi_addr - each->p_vaddr < each->p_memsz) {
      return each;
    }
  }
  return NULL;
}

struct search {
  uintptr_t address;
  struct module *module;
  char *path;
};

static int describe_if_around(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct search *search = argument;
  if (segment_at(info, PT_LOAD, search->address) == NULL) {
    return 0;
  }
  struct module module = {.start = UINT64_MAX, .bias = info->dlpi_addr};
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    uintptr_t end = start + segment->p_memsz;
    if (segment->p_type == PT_LOAD) {
      module.start = start < module.start ? start : module.start;
      module.end = end > module.end ? end : module.end;
    } else if (segment->p_type == PT_NOTE && segment_at(info, PT_LOAD, start) != NULL &&
               segment_at(info, PT_LOAD, start) == segment_at(info, PT_LOAD, end - 1)) {
      for (; start < end; start++) {
        module.notes = module.notes * 31 + *(const uint8_t *)start;
      }
    }
  }
  *search->module = module;
  const char *name = info->dlpi_name[0] != '\0' ? info->dlpi_name : "/proc/thread-self/exe";
  if (search->path != NULL && realpath(name, search->path) == NULL) {
    snprintf(search->path, PATH_MAX, "%s", info->dlpi_name);
  }
  return 1;
}

bool elf_find_module(uintptr_t address, struct module *module, char *path) {
  return dl_iterate_phdr(describe_if_around, &(struct search){address, module, path}) != 0;
}

const char *elf_module_name(const void *address) {
  Dl_info found;
  return dladdr(address, &found) != 0 ? basename(found.dli_fname) : NULL;
}

struct job {
  const char *library;
  char *library_path; // from malloc, or NULL
  size_t modules;
  const struct redirection *list;
  size_t count;
  uintptr_t only_module; // an address in it, or 0
};

// Writes a word of a module's data or symbols, and gives a protected page its protection back.
static void write_word(const struct dl_phdr_info *info, uintptr_t *word, uintptr_t value) {
  const Elf64_Phdr *load = segment_at(info, PT_LOAD, (uintptr_t)word);
  const Elf64_Phdr *relro = segment_at(info, PT_GNU_RELRO, (uintptr_t)word);
  if (load == NULL) {
    return;
  }
  uintptr_t page_bytes = (uintptr_t)getpagesize();
  uintptr_t page = (uintptr_t)word & -page_bytes;
  // The dynamic linker leaves a last, partial page of RELRO writable.
  bool sealed =
      relro != NULL && page + page_bytes <= info->dlpi_addr + relro->p_vaddr + relro->p_memsz;
  int protection = PROT_READ | (load->p_flags & PF_X ? PROT_EXEC : 0) |
                   (load->p_flags & PF_W && !sealed ? PROT_WRITE : 0);
  if (mprotect((void *)page, page_bytes, protection | PROT_WRITE) == 0) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    mprotect((void *)page, page_bytes, protection);
  }
}

// An entry of the dynamic section, or 0.
static uintptr_t dynamic_value(const struct dl_phdr_info *info, int64_t tag) {
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Dyn *entry = (void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    for (; info->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == tag) {
        return entry->d_un.d_val;
      }
    }
  }
  return 0;
}

// glibc relocates these entries, unless the section is read-only; such a module is passed over.
static const void *dynamic_table(const struct dl_phdr_info *info, int64_t tag) {
  uintptr_t address = dynamic_value(info, tag);
  return segment_at(info, PT_LOAD, address) != NULL ? (void *)address : NULL;
}

static void redirect_table(const struct dl_phdr_info *info, const struct job *job,
                           int64_t table_tag, int64_t size_tag, size_t first) {
  const Elf64_Rela *table = dynamic_table(info, table_tag);
  const Elf64_Sym *symbols = dynamic_table(info, DT_SYMTAB);
  const char *strings = dynamic_table(info, DT_STRTAB);
  size_t count = table && symbols && strings ? dynamic_value(info, size_tag) / sizeof *table : 0;
  for (size_t i = first; i < count; i++) {
    unsigned type = ELF64_R_TYPE(table[i].r_info);
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
    // A module that defines the function, or stands in for its address, keeps its own calls.
    if ((type != JUMP_SLOT && type != GLOB_DAT) || (symbol->st_value != 0 && !job->only_module)) {
      continue;
    }
    const char *name = strings + symbol->st_name;
    uintptr_t *slot = (void *)(info->dlpi_addr + table[i].r_offset);
    for (const struct redirection *each = job->list; each < job->list + job->count; each++) {
      // A lazy slot points into its own module until the first call.
      if (each->from != 0 && name[0] == each->name[0] && strcmp(name, each->name) == 0 &&
          (*slot == each->from || segment_at(info, PT_LOAD, *slot) != NULL)) {
        write_word(info, slot, each->to);
      }
    }
  }
}

static int redirect_module(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct job *job = argument;
  if (job->only_module == 0 || segment_at(info, PT_LOAD, job->only_module) != NULL) {
    redirect_table(info, job, DT_JMPREL, DT_PLTRELSZ, 0);
    redirect_table(info, job, DT_RELA, DT_RELASZ, dynamic_value(info, DT_RELACOUNT));
  }
  return --job->modules == 0;
}

struct new_value {
  Elf64_Sym *symbol;
  uintptr_t address;
};

static int set_value_if_defined_here(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  const struct new_value *change = argument;
  write_word(info, &change->symbol->st_value, change->address - info->dlpi_addr);
  return 0;
}

// Nothing tells a tool of a dlopen before the new library's first call. So the function's entry
// in the dynamic symbol table is changed, and the dynamic linker itself does the redirecting.
static void redirect_definition(const struct redirection *one) {
  Dl_info found;
  struct new_value change = {.address = one->to};
  if (dladdr1((void *)one->from, &found, (void **)&change.symbol, RTLD_DL_SYMENT) != 0 &&
      change.symbol != NULL && change.symbol->st_shndx != SHN_UNDEF &&
      strcmp(found.dli_sname, one->name) == 0) {
    dl_iterate_phdr(set_value_if_defined_here, &change);
  }
}

static int survey_module(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct job *job = argument;
  job->modules++;
  if (job->library_path == NULL && strstr(basename(info->dlpi_name), job->library) != NULL) {
    job->library_path = strdup(info->dlpi_name);
  }
  return 0;
}

static uintptr_t find_function(const char *name, const char *library_path) {
  void *function = dlsym(RTLD_DEFAULT, name);
  if (function == NULL) { // Python and its like open libraries with RTLD_LOCAL
    void *library = dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD);
    if (library != NULL) {
      function = dlsym(library, name);
      dlclose(library);
    }
    dlerror(); // the program must not find our failure there
  }
  return (uintptr_t)function;
}

bool elf_redirect(const char *library, struct redirection *list, size_t count) {
  struct job job = {.library = library, .list = list, .count = count};
  if (library != NULL) {
    dl_iterate_phdr(survey_module, &job);
  }
  if (job.library_path == NULL) {
    return false;
  }
  // dlsym waits for another thread's dlopen, so the modules counted above are then complete.
  for (size_t i = 0; i < count; i++) {
    list[i].from = find_function(list[i].name, job.library_path);
  }
  free(job.library_path);
  dl_iterate_phdr(redirect_module, &job);
  for (size_t i = 0; i < count; i++) {
    redirect_definition(&list[i]);
  }
  return true;
}

void elf_redirect_in(const void *in_module, struct redirection one) {
  struct job job = {
      .modules = SIZE_MAX, .list = &one, .count = 1, .only_module = (uintptr_t)in_module};
  if (in_module != NULL) {
    dl_iterate_phdr(redirect_module, &job);
  }
}
