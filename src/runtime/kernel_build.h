/* Makes one kernel's executable: from the disk store if it is there, else through the compiler. */
#pragma once

#include "cache/disk_store.h"
#include "runtime/executable.h"

typedef enum BuildOutcome { BUILD_NOTHING, BUILD_LOADED, BUILD_COMPILED } BuildOutcome;

typedef struct KernelBuild {
  lt_device *device;
  const Launch *launch;
  Hash structure;             /* the hash of its kernel_key */
  const DiskStore *store;     /* or NULL */
  const Target *other_target; /* or NULL. Such a kernel gives its binary, and cannot be launched */

  /* What happened, for the caller to log: a host's callback may not expect our threads. */
  BuildOutcome outcome;
  int64_t nanoseconds;
  const char *entry_fault;     /* why the store's entry was of no use, or NULL */
  int store_error, dump_error; /* errno values */
} KernelBuild;

/* NULL on failure. It may need megabytes of stack. */
Executable *kernel_build(KernelBuild *build);

/* The same from a native binary, which needs little stack. */
Executable *kernel_build_from(const KernelBuild *build, const Code *code);
void kernel_build_log(const KernelBuild *build, const char *name);
