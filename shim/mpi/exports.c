// Shows each wrapper to the dynamic linker only while a loaded MPI defines its name. Otherwise a
// serial program that tests a weak MPI_Init, or asks dlsym for it, would find ours and take its
// parallel path. All are hidden once a name means different functions to different modules, since
// a wrapper cannot tell who called: a tail call leaves no trace.
//
// A wrapper is hidden by making its entry in our symbol table local. That has to be decided after
// a dlopen has mapped its modules and before it binds their symbols. The one hook there is the
// resolver of an indirect function, and the one function that every module refers to is
// __gmon_start__, which its _init calls if there is one.
#include "exports.h"

#include "tracing.h"

#include <errno.h>
#include <string.h>

#define HOOK "__gmon_start__"

enum { MAX_MPI_MODULES = 16 };

_Atomic bool omptel_internal_mpi_rivals;

// The loaded libraries of MPI itself: C, mpif.h and mpi_f08.
struct survey {
  struct module modules[MAX_MPI_MODULES];
  int count;
  uintptr_t digest;
  bool at_start;
  struct module own;
  uint64_t linked;  // the number of modules at start, which every module looks in first
  uint64_t checked; // place + unloaded is no less than this in a module that is new
};

static bool note_mpi(const struct module *module, void *state) {
  struct survey *survey = state;
  if (!is_omptel(module) &&
      (module_symbol(module, "PMPI_Init") != NULL || module_symbol(module, "pmpi_init_") != NULL ||
       module_symbol(module, "mpi_init_f08_") != NULL)) {
    survey->modules[survey->count++] = *module;
    survey->digest += (uintptr_t)module->symbols;
  }
  return survey->count == MAX_MPI_MODULES;
}

static bool is_mpi_name(const char *name) {
  return strncmp(name, "MPI_", 4) == 0 || strncmp(name, "PMPI_", 5) == 0 ||
         strncmp(name, "mpi_", 4) == 0;
}

static bool mpi_defines(const struct survey *survey, const char *name) {
  for (int i = 0; i < survey->count; i++) {
    if (module_symbol(&survey->modules[i], name) != NULL) {
      return true;
    }
  }
  return false;
}

static void show_or_hide(const struct module *own, const struct survey *survey) {
  uint32_t count = own->sysv_hash[1];
  if (!module_allow_writes(own, own->symbols, count * sizeof *own->symbols, true)) {
    return;
  }
  for (ElfW(Sym) *symbol = own->symbols; symbol < own->symbols + count; symbol++) {
    const char *name = own->names + symbol->st_name;
    if (is_mpi_name(name)) {
      bool shown = !omptel_internal_mpi_rivals && mpi_defines(survey, name);
      symbol->st_info = ELF64_ST_INFO(shown ? STB_GLOBAL : STB_LOCAL, STT_FUNC);
    }
  }
  // Only now: the modules that were relocated before ours could not have run its resolver.
  module_symbol(own, HOOK)->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
  module_allow_writes(own, own->symbols, count * sizeof *own->symbols, false);
}

struct search {
  const char *name;
  void *address;
  uint64_t place;
};

static bool find_elsewhere(const struct module *module, void *state) {
  struct search *search = state;
  search->address = is_omptel(module) ? NULL : module_address(module, search->name);
  search->place = module->place;
  return search->address != NULL;
}

// Whether the module defines a function that an earlier dlopen'ed one does too.
static bool is_rival(const struct module *module, const struct survey *survey) {
  const struct module *own = &survey->own;
  for (uint32_t i = 0; i < own->sysv_hash[1]; i++) {
    struct search first = {.name = own->names + own->symbols[i].st_name};
    if (is_mpi_name(first.name) && module_address(module, first.name) != NULL &&
        mpi_defines(survey, first.name)) {
      modules_visit(find_elsewhere, &first);
      if (first.place >= survey->linked && first.place < module->place) {
        return true;
      }
    }
  }
  return false;
}

static bool find_rival(const struct module *module, void *state) {
  struct survey *survey = state;
  if (module->place + module->unloaded < survey->checked) {
    return false;
  }
  survey->checked = module->place + module->unloaded + 1;
  if (survey->at_start) {
    survey->linked = module->place + 1;
    survey->own = module_holds(module, survey) ? *module : survey->own;
  } else if (survey->count > 0 && is_rival(module, survey)) {
    omptel_internal_mpi_rivals = true;
    has_gap = true; // references that are bound from now on pass us by
  }
  return false;
}

// The program and its libraries were bound before we could hide anything. This gives their weak
// references to hidden wrappers the values that they would have had.
static bool unbind_weak(const struct module *module, void *state) {
  const struct module *own = state;
  for (const struct relocations *r = module->relocations; r < module->relocations + 2; r++) {
    for (size_t i = 0; r->first != NULL && i < r->bytes / sizeof *r->first; i++) {
      const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(r->first[i].r_info)];
      const char *name = module->names + symbol->st_name;
      void **slot = (void **)(module->base + r->first[i].r_offset);
      if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && is_mpi_name(name) &&
          module_holds(own, *slot) && module_address(own, name) == NULL &&
          module_allow_writes(module, (void *)slot, sizeof *slot, true)) {
        struct search search = {.name = name};
        modules_visit(find_elsewhere, &search);
        *slot = search.address;
        module_allow_writes(module, (void *)slot, sizeof *slot, false);
      }
    }
  }
  return false;
}

// Only the first of omptel's libraries gets the hook's calls, so it serves them all.
static bool update_if_omptel(const struct module *module, void *state) {
  const struct survey *survey = state;
  if (is_omptel(module)) {
    show_or_hide(module, survey);
    if (survey->at_start) {
      modules_visit(unbind_weak, (void *)module);
    }
  }
  return false;
}

static bool update(const struct module *first, void *unused) {
  (void)first;
  (void)unused;
  static struct survey survey = {.at_start = true};
  uintptr_t before = survey.digest;
  bool had_rivals = omptel_internal_mpi_rivals;
  survey.count = 0;
  survey.digest = 0;
  modules_visit(note_mpi, &survey);
  modules_visit(find_rival, &survey);
  if (survey.at_start || survey.digest != before || omptel_internal_mpi_rivals != had_rivals) {
    modules_visit(update_if_omptel, &survey);
  }
  survey.at_start = false;
  return true;
}

static void do_nothing(void) {}

// At start the first module's _init calls this, before any constructor. From then on it is the
// resolver. Its answer is not NULL, which a module that binds lazily would call.
EXPORTED void *hook(void) __asm__(HOOK);
void *hook(void) {
  int saved_errno = errno;
  modules_visit(update, NULL); // as a visit, for its lock
  errno = saved_errno;
  return (void *)do_nothing;
}

// A program that is built for gprof has a hook of its own.
__attribute__((constructor)) static void update_at_load(void) { modules_visit(update, NULL); }
