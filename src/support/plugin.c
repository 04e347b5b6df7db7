/* Opens the libraries that are installed beside the one that calls. */
#include "support/plugin.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Empty if it could not be found. */
static char folder[PATH_MAX];
static const char *subfolder = "";

/* Runs at load time, because a relative path means something else after a chdir. */
__attribute__((constructor(101))) static void find_folder(void) {
  Dl_info info;
  struct link_map *object;
  if (!dladdr1(folder, &info, (void **)&object, RTLD_DL_LINKMAP)) return;
  int is_program = object->l_name[0] == '\0';
  if (is_program) subfolder = "../lib/";
  if (realpath(is_program ? "/proc/self/exe" : object->l_name, folder))
    *strrchr(folder, '/') = '\0';
  else
    folder[0] = '\0';
}

lt_status plugin_path(const char *name, char path[PATH_MAX]) {
  if (!folder[0] || snprintf(path, PATH_MAX, "%s/%s%s", folder, subfolder, name) >= PATH_MAX)
    return error_set(LT_ERROR_UNSUPPORTED, "cannot find the folder that holds %s", name);
  return LT_OK;
}

void *plugin_open(const char *name, const char *symbol) {
  char path[PATH_MAX];
  if (plugin_path(name, path) != LT_OK) return NULL;
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void *address = library ? dlsym(library, symbol) : NULL;
  if (!address) error_set(LT_ERROR_UNSUPPORTED, "cannot load %s: %s", name, dlerror());
  if (library) dlclose(library);
  return address;
}
