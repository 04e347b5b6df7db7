/* A Level Zero module with its one kernel. */
#pragma once

#include "cache/memory_cache.h"
#include "runtime/device_state.h"
#include "runtime/kernels.h"

enum { EXECUTABLE_NAME_CAPACITY = 48 };

struct Executable {
  CacheEntry entry;
  lt_device *device;
  ze_module_handle_t module;
  ze_kernel_handle_t kernel;
  char name[EXECUTABLE_NAME_CAPACITY];

  /* Under the queue's lock. */
  Deferred deferred;  /* its ticket is that of the latest launch */
  bool is_configured; /* the driver has the values below, so only changes need to be set */
  uint32_t group_size[3];
  uint64_t arguments[];
};

typedef struct Code {
  ze_module_format_t format;
  const void *bytes;
  size_t count;
} Code;

/* NULL on failure. `assembly`, if not NULL, gets the native code as text if the driver can tell. */
Executable *executable_create(lt_device *device, const Code *code, const char *name,
                              int32_t argument_count, Text *assembly);

/* The options that modules are built with. */
const char *executable_build_flags(const lt_device *device);

/* The native binary, for memory_free, or NULL on failure. */
void *executable_binary(const Executable *executable, size_t *bytes);
