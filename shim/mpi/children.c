#include "children.h"

#include "library.h"
#include "tracing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

struct child {
  char program[PATH_MAX];
  bool owns_info;
};

struct children {
  int count;
  char omptel[PATH_MAX], run_id[64], world[32];
  char file[3 * PATH_MAX], spool[2 * PATH_MAX]; // settings, or empty
  // The first three are MPI_Comm_spawn_multiple's arrays.
  const char **commands;
  const char ***arguments;
  MPI_Info *infos;
  struct child *each;
};

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// Headers hold secrets, which a command line would show to every user.
static bool is_handed_down(const char *setting) {
  const char *headers = strstr(setting, "_HEADERS=");
  return (starts_with(setting, "OMPTEL_") || starts_with(setting, "OTEL_") ||
          starts_with(setting, "TRACEPARENT=")) &&
         (headers == NULL || headers > strchr(setting, '='));
}

// Makes a setting with a relative path absolute, since a child may start in another folder. In a
// pattern, the folder's % signs are doubled.
static void anchor(char *setting, const char *name, bool is_pattern) {
  const char *path = getenv(name);
  path = path != NULL ? path + strspn(path, " \t\r\n") : "";
  if (*path == '\0' || *path == '/' || strcmp(path, "~") == 0 || starts_with(path, "~/") ||
      *host->start_folder == '\0' || strlen(path) > PATH_MAX - 32) {
    return;
  }
  setting = stpcpy(stpcpy(setting, name), "=");
  for (const char *c = host->start_folder; *c != '\0'; c++) {
    *setting++ = *c;
    if (is_pattern && *c == '%') {
      *setting++ = '%';
    }
  }
  stpcpy(stpcpy(setting, "/"), path);
}

static bool info_value(MPI_Info info, const char *key, char value[MPI_MAX_INFO_VAL + 1]) {
  int found = 0;
  if (info != library.no_info) {
    library.Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
  }
  return found;
}

// Looks in a list of folders. A result is as the child sees it, from the folder that it starts in.
static bool search(char program[PATH_MAX], const char *name, const char *folders,
                   const char *start) {
  for (; folders != NULL && *folders != '\0'; folders += *folders == ':') {
    int length = (int)strcspn(folders, ":");
    char ours[PATH_MAX];
    if (snprintf(program, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX &&
        snprintf(ours, PATH_MAX, "%s/%s", *program == '/' ? "" : start, program) < PATH_MAX &&
        access(ours, X_OK) == 0) {
      return true;
    }
    folders += length;
  }
  return false;
}

// A command that is not found is left to the launcher, to find elsewhere or to fail on.
static bool find_program(char program[PATH_MAX], const char *name, MPI_Info info) {
  char start[MPI_MAX_INFO_VAL + 1] = ".";
  char path[MPI_MAX_INFO_VAL + 1] = "";
  info_value(info, "wdir", start);
  info_value(info, "path", path);
  if (strchr(name, '/') != NULL) {
    return search(program, name, *name == '/' ? "/" : ".", start) &&
           snprintf(program, PATH_MAX, "%s", name) < PATH_MAX;
  }
  return search(program, name, path, start) || search(program, name, getenv("PATH"), start) ||
         search(program, name, ".", start);
}

static size_t length_of(const char *const *list) {
  size_t length = 0;
  while (list != NULL && list[length] != NULL) {
    length++;
  }
  return length;
}

// Returns the arguments of env, or NULL.
static const char **wrap(const struct children *children, const char *program,
                         const char *const *arguments) {
  enum { OWN_WORDS = 9 };
  size_t settings = length_of((const char *const *)environ);
  const char **list =
      (const char **)calloc(settings + length_of(arguments) + OWN_WORDS, sizeof *list);
  const char **next = list;
  if (list == NULL) {
    return NULL;
  }
  for (size_t i = 0; i < settings; i++) {
    if (is_handed_down(environ[i])) {
      *next++ = environ[i];
    }
  }
  if (*children->file != '\0') { // env takes the last of two
    *next++ = children->file;
  }
  if (*children->spool != '\0') {
    *next++ = children->spool;
  }
  if (*host->plan->run_id != '\0') { // else it is a long one from the settings
    *next++ = children->run_id;
  }
  *next++ = children->world;
  *next++ = children->omptel;
  *next++ = "run";
  *next++ = "--";
  *next++ = program;
  while (arguments != NULL && *arguments != NULL) {
    *next++ = *arguments++;
  }
  return list;
}

void children_free(struct children *children) {
  for (int i = 0; i < children->count; i++) {
    free((void *)children->arguments[i]);
    if (children->each[i].owns_info) {
      library.Info_free(&children->infos[i]);
    }
  }
  free((void *)children->commands);
  free((void *)children->arguments);
  free(children->infos);
  free(children->each);
  free(children);
}

static bool add_child(struct children *children, const char *command, const char *const *arguments,
                      MPI_Info info) {
  int i = children->count++;
  struct child *child = &children->each[i];
  char path[MPI_MAX_INFO_VAL + 1];
  if (command == NULL || !find_program(child->program, command, info)) {
    return false;
  }
  children->commands[i] = "/usr/bin/env";
  children->arguments[i] = wrap(children, child->program, arguments);
  children->infos[i] = info;
  // MPICH would put this folder in front of env's own.
  if (info_value(info, "path", path) &&
      library.Info_dup(info, &children->infos[i]) == MPI_SUCCESS) {
    child->owns_info = true;
    library.Info_delete(children->infos[i], "path");
  }
  return children->arguments[i] != NULL;
}

static struct children *rewrite(int count, const char *const *commands,
                                const char *const *const *arguments, const MPI_Info *infos) {
  struct children *children = calloc(1, sizeof *children);
  if (children == NULL) {
    return NULL;
  }
  children->commands = (const char **)calloc(count, sizeof *children->commands);
  children->arguments = (const char ***)calloc(count, sizeof *children->arguments);
  children->infos = calloc(count, sizeof(MPI_Info));
  children->each = calloc(count, sizeof *children->each);
  unsigned long long world = 0;
  bool whole = children->commands != NULL && children->arguments != NULL &&
               children->infos != NULL && children->each != NULL &&
               getrandom(&world, sizeof world, GRND_NONBLOCK) == sizeof world &&
               host->path(children->omptel, "../bin/omptel") &&
               strchr(children->omptel, '=') == NULL; // env would take it for a setting
  (void)snprintf(children->world, sizeof children->world, "OMPTEL_WORLD=%016llx", world);
  (void)snprintf(children->run_id, sizeof children->run_id, "OMPTEL_RUN_ID=%s", host->plan->run_id);
  anchor(children->file, "OMPTEL_FILE", true);
  anchor(children->spool, "OMPTEL_SPOOL_DIR", false);
  for (int i = 0; whole && i < count; i++) {
    whole = add_child(children, commands[i], arguments != NULL ? arguments[i] : NULL, infos[i]);
  }
  if (!whole) {
    children_free(children);
    return NULL;
  }
  return children;
}

struct children *children_trace(const struct function *function, word *words) {
  enum { COMMAND, ARGUMENTS, PROCESSES, INFO, ROOT, COMM }; // after the count, if there is one
  bool multiple = function == &functions[NUMBER_Comm_spawn_multiple];
  word *w = words + multiple;
  int count = multiple ? (int)words[0] : 1;
  int rank = -1;
  if ((MPI_Comm)w[COMM] == library.no_comm ||
      library.Comm_rank((MPI_Comm)w[COMM], &rank) != MPI_SUCCESS || rank != (int)w[ROOT] ||
      count < 1 || w[COMMAND] == 0) {
    return NULL;
  }
  int saved_errno = errno;
  struct children *children = multiple
                                  ? rewrite(count, (const char **)w[COMMAND],
                                            (const char *const **)w[ARGUMENTS], (MPI_Info *)w[INFO])
                                  : rewrite(1, (const char *[]){(const char *)w[COMMAND]},
                                            (const char *const *[]){(const char **)w[ARGUMENTS]},
                                            (MPI_Info[]){(MPI_Info)w[INFO]});
  errno = saved_errno;
  if (children == NULL) {
    static const char line[] = "cannot start the program of an MPI_Comm_spawn under omptel run (is "
                               "it on this host?), so its processes are not traced";
    tracing_put_text(RECORD_NOTICE, 0, line, strlen(line));
    return NULL;
  }
  w[COMMAND] = multiple ? (word)children->commands : (word)children->commands[0];
  w[ARGUMENTS] = multiple ? (word)children->arguments : (word)children->arguments[0];
  w[INFO] = multiple ? (word)children->infos : (word)children->infos[0];
  return children;
}
