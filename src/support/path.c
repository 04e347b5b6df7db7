/* Expands the beginning of a path. */
#include "support/path.h"

#include "support/cancellation.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME_CAPACITY = 256 };

/* An empty name is this process's user, whom a service manager may have given no HOME. */
static const char *home_of(const char *user, char storage[PATH_MAX]) {
  const char *home = *user ? NULL : secure_getenv("HOME");
  if (home && home[0] == '/') return home;
  DEFER_CANCELLATION();
  struct passwd entry, *found = NULL;
  if (*user)
    getpwnam_r(user, &entry, storage, PATH_MAX, &found);
  else
    getpwuid_r(geteuid(), &entry, storage, PATH_MAX, &found);
  return found ? found->pw_dir : NULL;
}

static const char *value_of(char *variable) {
  size_t length = strlen(variable);
  if (variable[0] == '{' && variable[length - 1] == '}') {
    variable[length - 1] = '\0';
    variable++;
  }
  const char *value = secure_getenv(variable);
  return value && *value ? value : NULL;
}

/* Returns what the first part stands for, and moves `*rest` past it. NULL on failure. */
static const char *expand(const char **rest, char storage[PATH_MAX]) {
  char sign = **rest, name[NAME_CAPACITY];
  if (sign != '~' && sign != '$') return "";
  int length = (int)strcspn(*rest, "/");
  snprintf(name, sizeof name, "%.*s", length - 1, *rest + 1);
  const char *start = sign == '~' ? home_of(name, storage) : value_of(name);
  if (!start && sign == '~' && *name) return ""; /* as in a shell, it is then a file's name */
  *rest += length;
  return start;
}

bool path_resolve(char path[PATH_MAX]) {
  char storage[PATH_MAX], whole[PATH_MAX] = "";
  const char *rest = path, *start = expand(&rest, storage);
  if (!start) return false;
  bool is_relative = (*start ? *start : *rest) != '/';
  if (is_relative && !getcwd(whole, sizeof whole)) return false;
  size_t used = strlen(whole), room = sizeof whole - used;
  if ((size_t)snprintf(whole + used, room, "%s%s%s", is_relative ? "/" : "", start, rest) >= room)
    return false;
  memcpy(path, whole, strlen(whole) + 1);
  return true;
}
