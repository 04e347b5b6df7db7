/* A Level Zero module, and its one kernel for each queue. */
#pragma once

#include "cache/memory_cache.h"
#include "runtime/device_state.h"
#include "runtime/kernels.h"

enum { EXECUTABLE_NAME_CAPACITY = 48 };

/* A kernel object holds its arguments, so each queue has its own. */
typedef struct Instance {
  ze_kernel_handle_t kernel;
  bool is_configured; /* the driver has the values below, so only changes need to be set */
  uint32_t group_size[3];
  uint64_t arguments[];
} Instance;

struct Executable {
  CacheEntry entry;
  lt_device *device;
  ze_module_handle_t module;
  int32_t argument_count;
  char name[EXECUTABLE_NAME_CAPACITY];
  Instance *first;           /* for queue 0 */
  Instance **_Atomic others; /* NULL, or by queue; an item belongs to whoever has that queue */
  SharedTicket last_use;
  Deferred deferred;
};

typedef struct Code {
  ze_module_format_t format;
  const void *bytes;
  size_t count;
  const Target *other_target; /* see KernelBuild */
} Code;

/* NULL on failure. `assembly`, if not NULL, gets the native code as text if the driver can tell. */
Executable *executable_create(lt_device *device, const Code *code, const char *name,
                              int32_t argument_count, Text *assembly);

/* Makes the instance for a queue other than the first, unless it exists. */
lt_status executable_prepare(Executable *executable, int32_t queue);

static inline Instance *executable_instance(const Executable *executable, int32_t queue) {
  return queue ? executable->others[queue] : executable->first;
}

/* The options that modules are built with. */
const char *executable_build_flags(const lt_device *device);

/* The native binary, for memory_free, or NULL on failure. */
void *executable_binary(const Executable *executable, size_t *bytes);
