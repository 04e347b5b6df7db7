/* Makes one kernel's executable. */
#include "runtime/kernel_build.h"

#include "metrics/counter.h"
#include "metrics/log.h"
#include "metrics/profile.h"
#include "runtime/dump.h"
#include "runtime/headroom.h"
#include "runtime/kernel_store.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/memory.h"

#include <errno.h>
#include <string.h>

static Counter compiles = {"KernelCompiles"}, hits = {"PersistentCacheHit"},
               misses = {"PersistentCacheMiss"}, damages = {"PersistentCacheDamaged"};

static const Target *target_of(const KernelBuild *build) {
  return build->other_target ? build->other_target : &build->device->target;
}

static Executable *compile(KernelBuild *build, const char *name) {
  if (headroom_claim() != LT_OK) return NULL;
  Dump dump = {0};
  Text *spirv = &dump.stages[DUMP_SPIRV];
  Executable *executable = NULL;
  lt_status status = kernel_to_spirv(build->launch->kernel, target_of(build), spirv,
                                     dump_text(&dump, DUMP_LOOPS), dump_text(&dump, DUMP_LLVM));
  if (status == LT_OK && !spirv->failed) {
    Code code = {ZE_MODULE_FORMAT_IL_SPIRV, spirv->data, spirv->length, build->other_target};
    executable = executable_create(build->device, &code, name, build->launch->argument_count,
                                   dump_text(&dump, DUMP_ASSEMBLY));
  }
  headroom_release(executable);
  build->dump_error = dump_finish(&dump, name); /* most of all on failure */
  return executable;
}

/* Only a compile has stages to dump, so such a kernel is not taken from the store. */
static bool lacks_dump(const char *name) {
  return dump_is_missing(name, DUMP_LOOPS, DUMP_ASSEMBLY);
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
  const Target *target = target_of(build);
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

Executable *kernel_build_from(const KernelBuild *build, const Code *code) {
  char name[EXECUTABLE_NAME_CAPACITY];
  name_kernel(build, name);
  return executable_create(build->device, code, name, build->launch->argument_count, NULL);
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
