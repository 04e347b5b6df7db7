/* Native binaries on disk. */
#include "runtime/kernel_store.h"

#include "metrics/log.h"
#include "runtime/executable.h"
#include "support/build_id.h"
#include "support/cancellation.h"
#include "support/plugin.h"

#include <stdlib.h>
#include <string.h>

#define LOWERING_PLUGIN "liblazytensor_llvm.so"

/* The XDG specification says to ignore a relative path. */
static bool find_default_folder(char path[SETTING_CAPACITY]) {
  const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  if (cache && cache[0] == '/')
    return snprintf(path, SETTING_CAPACITY, "%s/lazytensor", cache) < SETTING_CAPACITY;
  return home && home[0] == '/' &&
         snprintf(path, SETTING_CAPACITY, "%s/.cache/lazytensor", home) < SETTING_CAPACITY;
}

/* Returns NULL, or why the store is not used. */
static const char *open_store(DiskStore *store, char path[SETTING_CAPACITY]) {
  *store = (DiskStore){.folder = -1, .roots_folder = -1};
  if (!settings_text(SETTING_CACHE_DIR, path)) {
    if (!settings_number(SETTING_CACHE_DIR)) return "LT_CACHE_DIR turns it off";
    if (!find_default_folder(path)) return "none of LT_CACHE_DIR, XDG_CACHE_HOME and HOME is set";
  }
  return disk_store_open(store, path, settings_number(SETTING_CACHE_SIZE));
}

bool kernel_store_open(DiskStore *store) {
  char path[SETTING_CAPACITY];
  const char *refusal = open_store(store, path);
  if (refusal && settings_number(SETTING_CACHE_DIR))
    log_line(log_enabled(LOG_CACHE) ? LOG_CACHE : LOG_WARNING,
             "the disk cache \"%s\" is not used: %s", path, refusal);
  return !refusal;
}

static Hash library_identity;

static void read_library_identity(void) {
  char plugin[PATH_MAX];
  BuildId ids[2] = {build_id_of_self()};
  if (plugin_path(LOWERING_PLUGIN, plugin) == LT_OK) ids[1] = build_id_of_file(plugin);
  library_identity = hash_bytes(ids, sizeof ids);
}

Hash kernel_store_key(const lt_device *device, Hash structure) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_library_identity);
  const char *flags = executable_build_flags(device);
  Hash parts[] = {library_identity, device->code_identity, hash_bytes(flags, strlen(flags)),
                  structure};
  return hash_bytes(parts, sizeof parts);
}

void kernel_store_write_report(Text *text) {
  DEFER_CANCELLATION();
  char path[SETTING_CAPACITY];
  DiskStore store;
  DiskUsage usage = {0};
  const char *refusal = open_store(&store, path);
  int error = refusal ? 0 : disk_store_shrink(&store, INT64_MAX, &usage);
  if (error) refusal = strerrordesc_np(error);
  text_printf(text, "folder: %s\n", path);
  if (refusal)
    text_printf(text, "not used: %s\n", refusal);
  else
    text_printf(text, "entries: %" PRId64 "\nbytes: %" PRId64 "\nlimit: %" PRId64 "\n",
                usage.entries, usage.bytes, store.max_bytes);
  disk_store_close(&store);
}

lt_status kernel_store_clear(void) {
  DEFER_CANCELLATION();
  if (!settings_number(SETTING_CACHE_DIR)) return LT_OK;
  char path[SETTING_CAPACITY];
  DiskStore store;
  DiskUsage usage;
  const char *refusal = open_store(&store, path);
  int error = refusal ? 0 : disk_store_shrink(&store, 0, &usage);
  if (error) refusal = strerrordesc_np(error);
  disk_store_close(&store);
  return refusal ? error_set(LT_ERROR_STATE, "cannot clear \"%s\": %s", path, refusal) : LT_OK;
}
