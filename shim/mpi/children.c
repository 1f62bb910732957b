#include "children.h"

#include "library.h"
#include "tracing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

struct child {
  char program[PATH_MAX];
  // These serve the search for the program, and are too large for a small stack.
  char candidate[PATH_MAX], start[MPI_MAX_INFO_VAL + 1], path[MPI_MAX_INFO_VAL + 1];
  bool owns_info;
};

struct children {
  int count;
  char omptel[PATH_MAX], run_id[64], world[32];
  char file[3 * PATH_MAX], spool[2 * PATH_MAX]; // settings, or empty
  int secrets_file;
  char *secrets; // the setting that leads to that file
  // The first three are MPI_Comm_spawn_multiple's arrays.
  const char **commands;
  const char ***arguments;
  MPI_Info *infos;
  struct child *each;
};

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool is_setting(const char *variable) {
  return starts_with(variable, "OMPTEL_") || starts_with(variable, "OTEL_") ||
         starts_with(variable, "TRACEPARENT=");
}

static bool name_has(const char *setting, const char *part) {
  return memmem(setting, strcspn(setting, "="), part, strlen(part)) != NULL;
}

// An address may have a password before its host, or a token in its query.
static bool is_secret_address(const char *setting) {
  return name_has(setting, "ENDPOINT") && strpbrk(setting, "@?") != NULL;
}

// Every user of the machine can read a command line. Some of the names are those of other
// OpenTelemetry software in the program.
static bool is_secret(const char *setting) {
  return is_secret_address(setting) || name_has(setting, "HEADERS") ||
         name_has(setting, "PASSWORD") || name_has(setting, "SECRET") || name_has(setting, "TOKEN");
}

// Writes "NAME=address" and a space, without the address's password and query.
static void print_public_address(FILE *text, const char *setting) {
  const char *address = setting + strcspn(setting, "=");
  address += strspn(address, "= \t\r\n");
  const char *at = strrchr(address, '@');
  const char *scheme_end = strstr(address, "://");
  const char *server =
      scheme_end != NULL && (at == NULL || scheme_end < at) ? scheme_end + 3 : address;
  int scheme_length = (int)(server - address);
  server = at != NULL ? at + 1 : server;
  (void)fprintf(text, "%.*s=%.*s%.*s ", (int)strcspn(setting, "="), setting, scheme_length, address,
                (int)strcspn(server, "? \t\r\n"), server);
}

// Puts the secret settings in a file in memory. Only this user's processes on this host can open
// it, through /proc, and it is gone when the call returns or this process dies.
static bool hide_secrets(struct children *children, unsigned long long world) {
  char name[32];
  (void)snprintf(name, sizeof name, "omptel-%016llx", world);
  children->secrets_file = memfd_create(name, MFD_CLOEXEC);
  size_t length;
  FILE *text = open_memstream(&children->secrets, &length);
  if (text == NULL) {
    return false;
  }
  (void)fprintf(text, "_OMPTEL_HANDED_DOWN=/proc/%d/fd/%d ", getpid(), children->secrets_file);
  bool whole = children->secrets_file >= 0;
  for (char **each = environ; whole && each != NULL && *each != NULL; each++) {
    if (is_setting(*each) && is_secret(*each)) {
      size_t bytes = strlen(*each) + 1;
      whole = write(children->secrets_file, *each, bytes) == (ssize_t)bytes;
      if (is_secret_address(*each)) {
        print_public_address(text, *each);
      }
    }
  }
  return fclose(text) == 0 && whole;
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
static bool search(struct child *child, const char *name, const char *folders) {
  for (; folders != NULL && *folders != '\0'; folders += *folders == ':') {
    int length = (int)strcspn(folders, ":");
    if (snprintf(child->program, PATH_MAX, "%.*s/%s", length, folders, name) < PATH_MAX &&
        snprintf(child->candidate, PATH_MAX, "%s/%s", *child->program == '/' ? "" : child->start,
                 child->program) < PATH_MAX &&
        access(child->candidate, X_OK) == 0) {
      return true;
    }
    folders += length;
  }
  return false;
}

// A command that is not found is left to the launcher, to find elsewhere or to fail on.
static bool find_program(struct child *child, const char *name, MPI_Info info) {
  *child->start = '.';
  info_value(info, "wdir", child->start);
  info_value(info, "path", child->path);
  if (strchr(name, '/') != NULL) {
    return search(child, name, *name == '/' ? "/" : ".") &&
           snprintf(child->program, PATH_MAX, "%s", name) < PATH_MAX;
  }
  return search(child, name, child->path) || search(child, name, getenv("PATH")) ||
         search(child, name, ".");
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
  enum { OWN_WORDS = 10 };
  size_t settings = length_of((const char *const *)environ);
  const char **list =
      (const char **)calloc(settings + length_of(arguments) + OWN_WORDS, sizeof *list);
  const char **next = list;
  if (list == NULL) {
    return NULL;
  }
  for (size_t i = 0; i < settings; i++) {
    if (is_setting(environ[i]) && !is_secret(environ[i])) {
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
  *next++ = children->secrets;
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
  free(children->secrets);
  if (children->secrets_file >= 0) {
    close(children->secrets_file);
  }
  free(children);
}

static bool add_child(struct children *children, const char *command, const char *const *arguments,
                      MPI_Info info) {
  int i = children->count++;
  struct child *child = &children->each[i];
  if (command == NULL || !find_program(child, command, info)) {
    return false;
  }
  children->commands[i] = "/usr/bin/env";
  children->arguments[i] = wrap(children, child->program, arguments);
  children->infos[i] = info;
  // MPICH would put this folder in front of env's own.
  if (info_value(info, "path", child->path) &&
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
  children->secrets_file = -1;
  children->commands = (const char **)calloc(count, sizeof *children->commands);
  children->arguments = (const char ***)calloc(count, sizeof *children->arguments);
  children->infos = calloc(count, sizeof(MPI_Info));
  children->each = calloc(count, sizeof *children->each);
  unsigned long long world = 0;
  bool whole = children->commands != NULL && children->arguments != NULL &&
               children->infos != NULL && children->each != NULL &&
               getrandom(&world, sizeof world, GRND_NONBLOCK) == sizeof world &&
               hide_secrets(children, world) && host->path(children->omptel, "../bin/omptel") &&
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
