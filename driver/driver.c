/* The one driver object: initialisation, the kinds of device, and the extension's functions. */
#include "driver/driver.h"

#include "driver/cpu/pool.h"
#include "driver/strict/submit.h"
#include "extension/init_drivers.h"
#include "support/integers.h"
#include "support/lock.h"

enum { MAX_DEVICES = 32, DRIVER_VERSION = 1 };

static struct {
  const char *name;
  const Backend *backend;
  bool is_hidden; /* until CPU_EXTENSION_ENABLE_DEVICES asks for it */
  uint32_t device_count;
} kinds[] = {
    {"cpu", &cpu_backend, false},
    {"cuda", &nvidia_backend, true},
    {"strict", &strict_backend, true},
    {"strict-fp64", &strict_backend, true},
};

static struct _ze_driver_handle_t {
  Device *devices[MAX_DEVICES];
  _Atomic uint32_t device_count;
} driver;

uint32_t driver_device_count(void) {
  return driver.device_count;
}

Device *driver_device(uint32_t index) {
  return driver.devices[index];
}

/* Returns how many devices the kind has. */
static uint32_t discover(size_t kind) {
  static Lock lock;
  lock_acquire(&lock);
  if (kinds[kind].device_count == 0) {
    uint32_t known = driver.device_count;
    kinds[kind].device_count = kinds[kind].backend->discover(
        kinds[kind].name, driver.devices + known, MAX_DEVICES - known);
    driver.device_count = known + kinds[kind].device_count;
  }
  uint32_t count = kinds[kind].device_count;
  lock_release(&lock);
  return count;
}

static ze_result_t enable_devices(const char *name) {
  for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
    if (strcmp(kinds[kind].name, name) == 0)
      return discover(kind) ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_NOT_AVAILABLE;
  error_clear(); /* it may be another driver's kind, so there is nothing to explain */
  return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t initialize(ze_init_flags_t flags) {
  for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
    if (!kinds[kind].is_hidden) discover(kind);
  if (driver.device_count == 0) return ZE_RESULT_ERROR_UNINITIALIZED; /* the CPU has said why */
  for (uint32_t i = 0; i < driver.device_count; i++) {
    bool is_gpu = driver.devices[i]->properties.type == ZE_DEVICE_TYPE_GPU;
    if (flags == 0 || (is_gpu && flags & ZE_INIT_FLAG_GPU_ONLY)) return ZE_RESULT_SUCCESS;
  }
  return driver_fail(ZE_RESULT_ERROR_UNINITIALIZED, "the driver has no device of that type");
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers) {
  if (driver_count_query(count, drivers, 1)) drivers[0] = &driver;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                                InitDriversDescription *description) {
  ze_init_flags_t flags =
      description->flags & INIT_DRIVERS_GPU ? ZE_INIT_FLAG_GPU_ONLY : ZE_INIT_FLAG_VPU_ONLY;
  ze_result_t result = initialize(description->flags == INIT_DRIVERS_ALL ? 0 : flags);
  return result == ZE_RESULT_SUCCESS ? get_drivers(count, drivers) : result;
}

static ze_result_t get_api_version(ze_driver_handle_t handle, ze_api_version_t *version) {
  (void)handle;
  *version = ZE_API_VERSION_1_4;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(ze_driver_handle_t handle, ze_driver_properties_t *properties) {
  (void)handle;
  properties->uuid = (ze_driver_uuid_t){"lazytensor"};
  properties->driverVersion = DRIVER_VERSION;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extensions(ze_driver_handle_t handle, uint32_t *count,
                                  ze_driver_extension_properties_t *properties) {
  static const ze_driver_extension_properties_t extensions[] = {
      {CPU_EXTENSION_NAME, ZE_MAKE_VERSION(1, 0)},
      {ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_RELAXED_ALLOCATION_LIMITS_EXP_VERSION_1_0},
  };
  (void)handle;
  uint32_t wanted = driver_count_query(count, properties, COUNT_OF(extensions));
  for (uint32_t i = 0; i < wanted; i++)
    properties[i] = extensions[i];
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extension_function(ze_driver_handle_t handle, const char *name,
                                          void **address) {
  static const struct {
    const char *name;
    void *address;
  } functions[] = {
      {CPU_EXTENSION_SET_THREADS, (void *)cpu_pool_set_threads},
      {CPU_EXTENSION_ENABLE_DEVICES, (void *)enable_devices},
      {CPU_EXTENSION_LAST_ERROR, (void *)error_message},
      {CPU_EXTENSION_POOL_COUNTS, (void *)cpu_pool_counts},
      {CPU_EXTENSION_LOSE_DEVICE, (void *)strict_lose_device},
  };
  (void)handle;
  for (size_t i = 0; i < COUNT_OF(functions); i++)
    if (strcmp(functions[i].name, name) == 0) {
      *address = functions[i].address;
      return ZE_RESULT_SUCCESS;
    }
  return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "there is no function %s", name);
}

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  InitDriversTable table = {initialize, init_drivers};
  memcpy(pDdiTable, &table, version >= INIT_DRIVERS_VERSION ? sizeof table : sizeof table.init);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnGet = get_drivers;
  pDdiTable->pfnGetApiVersion = get_api_version;
  pDdiTable->pfnGetProperties = get_properties;
  pDdiTable->pfnGetExtensionProperties = get_extensions;
  pDdiTable->pfnGetExtensionFunctionAddress = get_extension_function;
  return ZE_RESULT_SUCCESS;
}
