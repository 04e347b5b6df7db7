/* Makes one kernel's executable. */
#include "runtime/kernel_build.h"

#include "metrics/counter.h"
#include "metrics/log.h"
#include "metrics/profile.h"
#include "runtime/kernel_store.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/file.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char *const stage_suffixes[DUMP_STAGE_COUNT] = {"loops", "ll", "spv", "s"};

static Counter compiles = {"KernelCompiles"}, hits = {"PersistentCacheHit"},
               misses = {"PersistentCacheMiss"}, damages = {"PersistentCacheDamaged"};

static bool is_wanted(DumpStage stage) {
  return settings_number(SETTING_DUMP_DIR) && settings_number(SETTING_DUMP_STAGES) >> stage & 1;
}

static Text *if_wanted(Text stages[DUMP_STAGE_COUNT], DumpStage stage) {
  return is_wanted(stage) ? &stages[stage] : NULL;
}

static bool stage_path(const char *folder, const char *name, DumpStage stage, char path[PATH_MAX]) {
  return snprintf(path, PATH_MAX, "%s/%s.%s", folder, name, stage_suffixes[stage]) < PATH_MAX;
}

/* Renamed into place, as several processes may be dumping the same kernel. */
static int dump_stage(const char *folder, const char *name, DumpStage stage, const Text *text) {
  char path[PATH_MAX], partial[PATH_MAX];
  if (!stage_path(folder, name, stage, path) ||
      snprintf(partial, sizeof partial, "%s.%d", path, gettid()) >= PATH_MAX)
    return ENAMETOOLONG;
  int error = text->failed ? ENOMEM : file_save(partial, O_TRUNC, text->data, text->length);
  if (!error && rename(partial, path) != 0) error = errno;
  if (error) unlink(partial);
  return error;
}

static int dump_stages(const char *folder, const char *name, const Text stages[DUMP_STAGE_COUNT]) {
  int error = file_make_folders(folder, 0777);
  for (DumpStage stage = 0; stage < DUMP_STAGE_COUNT && !error; stage++)
    if (is_wanted(stage) && stages[stage].length)
      error = dump_stage(folder, name, stage, &stages[stage]);
  return error;
}

/* Only a compile has stages to dump, so such a kernel is not taken from the store. */
static bool lacks_dump(const char *name) {
  char folder[SETTING_CAPACITY], path[PATH_MAX];
  if (!settings_text(SETTING_DUMP_DIR, folder)) return false;
  for (DumpStage stage = 0; stage < DUMP_STAGE_COUNT; stage++)
    if (is_wanted(stage) && !(stage_path(folder, name, stage, path) && access(path, F_OK) == 0))
      return true;
  return false;
}

static Executable *compile(KernelBuild *build, const char *name) {
  char folder[SETTING_CAPACITY];
  bool dumps = settings_text(SETTING_DUMP_DIR, folder);
  Text stages[DUMP_STAGE_COUNT] = {0}, *spirv = &stages[DUMP_SPIRV];
  Executable *executable = NULL;
  lt_status status = kernel_to_spirv(build->launch->kernel, &build->device->target, spirv,
                                     if_wanted(stages, DUMP_LOOPS), if_wanted(stages, DUMP_LLVM));
  if (status == LT_OK && !spirv->failed) {
    Code code = {ZE_MODULE_FORMAT_IL_SPIRV, spirv->data, spirv->length};
    executable = executable_create(build->device, &code, name, build->launch->argument_count,
                                   if_wanted(stages, DUMP_ASSEMBLY));
  }
  if (dumps) build->dump_error = dump_stages(folder, name, stages); /* most of all on failure */
  for (DumpStage stage = 0; stage < DUMP_STAGE_COUNT; stage++)
    text_free(&stages[stage]);
  return executable;
}

static Executable *load(KernelBuild *build, Hash key, const char *name) {
  void *binary;
  size_t bytes;
  Executable *executable = NULL;
  DiskResult result = disk_store_read(build->store, key, &binary, &bytes);
  if (result == DISK_HIT) {
    Code code = {ZE_MODULE_FORMAT_NATIVE, binary, bytes};
    executable = executable_create(build->device, &code, name, build->launch->argument_count, NULL);
    if (!executable) build->entry_fault = "the driver refused it";
    memory_free(binary);
  } else if (result == DISK_DAMAGED) {
    build->entry_fault = "it is damaged";
    counter_add(&damages, 1);
  }
  counter_add(executable ? &hits : &misses, 1);
  return executable;
}

static void save(KernelBuild *build, Hash key, const Executable *executable) {
  size_t bytes;
  void *binary = executable_binary(executable, &bytes);
  build->store_error = binary ? disk_store_write(build->store, key, binary, bytes) : ENODATA;
  memory_free(binary);
}

/* The name is the same in every process, and differs between targets. */
static void name_kernel(const KernelBuild *build, char name[EXECUTABLE_NAME_CAPACITY]) {
  const Target *target = &build->device->target;
  Hash hash = hash_join(build->structure, hash_bytes(target, TARGET_HASHED_BYTES));
  snprintf(name, EXECUTABLE_NAME_CAPACITY, "%.32s_%010" PRIx64, kernel_name(build->launch->kernel),
           hash.low64 >> 24);
}

Executable *kernel_build(KernelBuild *build) {
  int64_t start = clock_now();
  char name[EXECUTABLE_NAME_CAPACITY];
  name_kernel(build, name);
  Hash key = build->store ? kernel_store_key(build->device, build->structure) : build->structure;
  Executable *executable = build->store && !lacks_dump(name) ? load(build, key, name) : NULL;
  if (executable) {
    build->outcome = BUILD_LOADED;
  } else if ((executable = compile(build, name))) {
    build->outcome = BUILD_COMPILED;
    counter_add(&compiles, 1);
    if (build->store) save(build, key, executable);
  } else {
    error_prefix(name);
  }
  build->nanoseconds = clock_now() - start;
  profile_span(build->outcome == BUILD_LOADED ? "load" : "compile", name, NULL, start);
  return executable;
}

void kernel_build_log(const KernelBuild *build, const char *name) {
  LogTopic trouble = log_enabled(LOG_CACHE) ? LOG_CACHE : LOG_WARNING;
  int64_t microseconds = build->nanoseconds / 1000;
  if (build->entry_fault)
    log_line(trouble, "the disk cache's %s is not used: %s", name, build->entry_fault);
  if (build->outcome == BUILD_LOADED)
    log_line(LOG_CACHE, "loaded %s from disk in %" PRId64 " us", name, microseconds);
  if (build->outcome == BUILD_COMPILED)
    log_line(LOG_COMPILE, "compiled %s for %s in %" PRId64 " us", name, build->device->name,
             microseconds);
  if (build->store_error)
    log_line(trouble, "cannot keep %s on disk: %s", name, strerrordesc_np(build->store_error));
  if (build->dump_error)
    log_line(LOG_WARNING, "LT_DUMP_DIR: cannot write %s: %s", name,
             strerrordesc_np(build->dump_error));
}
