/* What a kind of device implements. Any thread may call these, and all report through driver_fail.
 * The objects have checked whatever the specification and the device's properties decide. */
#pragma once

#include "driver/command.h"

/* What the build flags of a module ask for. */
typedef struct BuildOptions {
  bool wants_assembly;
  bool has_exact_division;
  bool has_large_buffers;
  bool wants_gpu_math;
  int other_level; /* a CpuLevel plus one, or 0 to build for the device itself */
} BuildOptions;

struct Backend {
  /* Sets up the devices of `kind`, lists them, and returns how many. If there are none, it sets
   * the thread's error, and may be asked again. */
  uint32_t (*discover)(const char *kind, Device **devices, uint32_t capacity);
  /* Optional: adds what may change, and extension structures, to a copy of the properties. */
  void (*describe)(const Device *device, ze_device_properties_t *properties);

  /* Sets the allocation's address and native fields. */
  ze_result_t (*allocate)(Allocation *allocation, size_t alignment);
  void (*release)(const Allocation *allocation);

  /* Appends the kernels and the code (see binary.h) to `body`. */
  ze_result_t (*compile)(const Device *device, Bytes spirv, BuildOptions options, Text *body,
                         Text *log);
  /* Makes module->binary ready to run. */
  ze_result_t (*load)(Module *module);
  void (*unload)(Module *module);

  ze_result_t (*open_stream)(Stream *stream);
  void (*close_stream)(Stream *stream);
  /* Optional: may refuse a command as it is appended to a list of that context and device. */
  ze_result_t (*check)(const Stream *stream, const Command *command);
  /* Runs the command, now or later; it may gather commands until one signals an event or the host
   * polls. What the command points to is valid only during the call. */
  ze_result_t (*submit)(Stream *stream, const Command *command);

  /* These return ZE_RESULT_NOT_READY while the work is not done, and are then called again until
   * the caller's time is up. They may block for up to `timeout` nanoseconds. */
  ze_result_t (*poll_stream)(Stream *stream, uint64_t timeout);
  ze_result_t (*poll_event)(Event *event, uint64_t timeout);

  /* Optional: waits for what other libraries have queued on the device. */
  ze_result_t (*system_barrier)(Context *context, const Device *device);
  /* Optional: the host has signalled an event, which commands may be waiting for. */
  void (*resume)(void);
  /* Optional: frees event->native, as the event is destroyed. */
  void (*release_event)(Event *event);
};

extern const Backend cpu_backend, strict_backend, nvidia_backend;
