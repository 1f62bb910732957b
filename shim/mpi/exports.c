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

#include <dlfcn.h>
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
  uint64_t opened;  // place + unloaded of the module that a dlopen under way has named, or 0
};

static struct survey latest = {.at_start = true};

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
  uint32_t count = module_symbol_count(own);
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
  // MPI_Init opens dozens of small modules, so the shorter list of names is the one to go through.
  const struct module *fewer =
      module_symbol_count(module) < module_symbol_count(own) ? module : own;
  for (uint32_t i = 0, count = module_symbol_count(fewer); i < count; i++) {
    struct search first = {.name = fewer->names + fewer->symbols[i].st_name};
    if (is_mpi_name(first.name) && module_address(module, first.name) != NULL &&
        module_symbol(own, first.name) != NULL && mpi_defines(survey, first.name)) {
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
  if (!survey->at_start && survey->opened == 0) {
    survey->opened = module->place + module->unloaded;
  }
  if (survey->at_start) {
    survey->linked = module->place + 1;
    survey->own = module_holds(module, survey) ? *module : survey->own;
  } else if (survey->count > 0 && is_rival(module, survey)) {
    omptel_internal_mpi_rivals = true;
    has_gap = true; // references that are bound from now on pass us by
  }
  return false;
}

struct unbinding {
  const struct module *own;
  uint64_t first; // place + unloaded of the first module to look at
  // The module that dlopen has named, as a handle for dlsym. NULL at start.
  void *opened;
};

// A wrapper is shown to all modules, but an MPI that was opened with local symbols only to those
// that need it. This asks the dynamic linker what a module that is being opened would have found.
static bool is_out_of_reach(const char *name, void *opened) {
  bool is_global = dlsym(RTLD_DEFAULT, "PMPI_Initialized") != NULL; // which has no wrapper
  bool is_reached = is_global || dlsym(opened, name) != NULL;
  dlerror(); // the program must not find our failures there
  return !is_reached;
}

static void *without_wrapper(const struct unbinding *job, const char *name, void *wrapper) {
  if (job->opened == NULL ? module_address(job->own, name) != NULL
                          : !is_out_of_reach(name, job->opened)) {
    return wrapper;
  }
  struct search search = {.name = name};
  modules_visit(find_elsewhere, &search);
  return search.place < latest.linked ? search.address : NULL;
}

// Gives weak references that have found a wrapper the values that they would have had, if those
// are not MPI's. The program and its libraries were bound before we could hide anything.
static bool unbind_weak(const struct module *module, void *state) {
  const struct unbinding *job = state;
  if (module->place + module->unloaded < job->first) {
    return false;
  }
  for (const struct relocations *r = module->relocations; r < module->relocations + 2; r++) {
    for (size_t i = r->nameless; r->first != NULL && i < r->bytes / sizeof *r->first; i++) {
      const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(r->first[i].r_info)];
      const char *name = module->names + symbol->st_name;
      void **slot = (void **)(module->base + r->first[i].r_offset);
      if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || !is_mpi_name(name) ||
          !module_holds(job->own, *slot)) {
        continue;
      }
      void *value = without_wrapper(job, name, *slot);
      if (value != *slot && module_allow_writes(module, (void *)slot, sizeof *slot, true)) {
        *slot = value;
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
      modules_visit(unbind_weak, &(struct unbinding){.own = module});
    }
  }
  return false;
}

static bool update(const struct module *first, void *unused) {
  (void)first;
  (void)unused;
  uintptr_t before = latest.digest;
  bool had_rivals = omptel_internal_mpi_rivals;
  latest.count = 0;
  latest.digest = 0;
  modules_visit(note_mpi, &latest);
  modules_visit(find_rival, &latest);
  if (latest.at_start || latest.digest != before || omptel_internal_mpi_rivals != had_rivals) {
    modules_visit(update_if_omptel, &latest);
  }
  latest.at_start = false;
  return true;
}

// In glibc, a module's handle is its link map.
static bool unbind_from_opened(const struct module *module, void *unused) {
  (void)unused;
  if (module->place + module->unloaded < latest.opened) {
    return false;
  }
  struct unbinding job = {&latest.own, latest.opened, NULL};
  if (dladdr1(module->symbols, &(Dl_info){0}, &job.opened, RTLD_DL_LINKMAP) != 0) {
    modules_visit(unbind_weak, &job);
  }
  return true;
}

// Each new module's _init calls this: after all of them are bound, and before their constructors.
static void after_binding(void) {
  int saved_errno = errno;
  if (latest.opened != 0 && latest.count > 0) {
    modules_visit(unbind_from_opened, NULL);
  }
  latest.opened = 0;
  errno = saved_errno;
}

// At start the first module's _init calls this, before any constructor. From then on it is the
// resolver. Its answer is what the _init of later modules calls.
EXPORTED void *hook(void) __asm__(HOOK);
void *hook(void) {
  int saved_errno = errno;
  modules_visit(update, NULL); // as a visit, for its lock
  errno = saved_errno;
  return (void *)after_binding;
}

// A program that is built for gprof has a hook of its own.
__attribute__((constructor)) static void update_at_load(void) { modules_visit(update, NULL); }
