/* What a device holds. Only the runtime's own files look inside. */
#pragma once

#include "cache/hash.h"
#include "extension/cpu_extension.h"
#include "runtime/allocator.h"
#include "runtime/device.h"
#include "runtime/level_zero.h"
#include "runtime/work.h"

typedef struct Driver {
  const LevelZero *api;
  ze_driver_handle_t handle;
  ze_driver_properties_t properties;

  /* Only the bundled driver has these. */
  CpuExtensionSetThreads set_threads;
  CpuExtensionEnableDevices enable_devices;
  CpuExtensionLastError last_error;
} Driver;

typedef enum DeviceHealth {
  DEVICE_WELL,
  DEVICE_LOST,
  DEVICE_FORKED, /* a GPU in the child of a fork: its driver must not be called at all */
} DeviceHealth;

enum { DEVICE_NAME_CAPACITY = 32 };

struct lt_device {
  size_t number; /* its place in device_at */
  const Driver *driver;
  ze_device_handle_t handle;
  char kind[DEVICE_NAME_CAPACITY], name[2 * DEVICE_NAME_CAPACITY];
  ze_device_properties_t properties;
  uint32_t compute_ordinal;
  Target target;
  Hash code_identity; /* covers all in the driver and the device that changes native code */

  _Atomic DeviceHealth health;
  atomic_bool is_open; /* what follows is made on first use */
  ze_context_handle_t context;
  Work work;
  Pool memory, staging;
};

/* Sets the thread's error for a failed call, and notes the loss of the device. */
lt_status device_fail(lt_device *device, ze_result_t result, const char *function);

static inline lt_status device_status(lt_device *device, ze_result_t result, const char *function) {
  return result == ZE_RESULT_SUCCESS ? LT_OK : device_fail(device, result, function);
}

/* Calls ze<name>, and yields an lt_status. */
#define DEVICE_CALL(device, name, ...)                                                             \
  device_status(device, LEVEL_ZERO_CALL((device)->driver->api, name, __VA_ARGS__), "ze" #name)

/* The table by which to destroy the device's objects, or NULL if they have to be left. */
static inline const LevelZero *device_api_for_freeing(const lt_device *device) {
  return device->health == DEVICE_FORKED ? NULL : device->driver->api;
}

/* Fills in what the driver reports about a device, from its `driver` and `handle`. */
lt_status device_read_properties(lt_device *device);
