/* Fills the table of Level Zero functions, and puts their results into words. */
#include "runtime/level_zero.h"

#include "support/integers.h"
#include "support/plugin.h"

#include <dlfcn.h>
#include <stdlib.h>

#define LOADER_FILE "libze_loader.so.1"
#define BUNDLED_FILE "libze_lazytensor.so"

_Atomic int64_t level_zero_successes_left = -1;
_Atomic ze_result_t level_zero_planned_failure;

int64_t level_zero_fail_after(int64_t count, ze_result_t result) {
  level_zero_planned_failure = result;
  return atomic_exchange(&level_zero_successes_left, count);
}

lt_status level_zero_error(ze_result_t result, const char *function, const char *detail) {
  static const struct {
    ze_result_t result;
    lt_status status;
    const char *meaning;
  } known[] = {
      {ZE_RESULT_ERROR_DEVICE_LOST, LT_ERROR_DEVICE, "the device was lost"},
      {ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET, LT_ERROR_DEVICE, "the device needs a reset"},
      {ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, LT_ERROR_MEMORY, "out of host memory"},
      {ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, LT_ERROR_MEMORY, "out of device memory"},
      {ZE_RESULT_ERROR_UNSUPPORTED_SIZE, LT_ERROR_MEMORY, "the size is too large"},
      {ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, LT_ERROR_COMPILE, "the module did not build"},
      {ZE_RESULT_ERROR_MODULE_LINK_FAILURE, LT_ERROR_COMPILE, "the module did not link"},
      {ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, LT_ERROR_COMPILE, "the binary was refused"},
      {ZE_RESULT_ERROR_UNINITIALIZED, LT_ERROR_DEVICE, "no driver found a device"},
      {ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS, LT_ERROR_DEVICE, "permission denied"},
      {ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, LT_ERROR_DEVICE, "a part of the driver is missing"},
      {ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, LT_ERROR_DEVICE, "the driver does not support it"},
      {ZE_RESULT_ERROR_UNKNOWN, LT_ERROR_DEVICE, "the driver reported an error"},
  };
  size_t i = 0;
  while (i + 1 < COUNT_OF(known) && known[i].result != result)
    i++;
  return error_set(known[i].status, "%s failed: %s (%#x)%s%s", function, known[i].meaning,
                   (unsigned)result, *detail ? ": " : "", detail);
}

static lt_status check_functions(const LevelZero *api) {
  const char *missing = NULL;
#define CHECK(Table, table, slot, name)                                                            \
  if (!api->name) missing = "ze" #name;
  LEVEL_ZERO_FUNCTIONS(CHECK)
#undef CHECK
  return missing ? error_set(LT_ERROR_DEVICE, "it has no %s", missing) : LT_OK;
}

/* Only a host that names its drivers can mean one that is no GPU's, such as the bundled one. */
static bool init_drivers(const LevelZero *api, uint32_t *count, ze_driver_handle_t *handles) {
  InitDriversDescription description = {
      INIT_DRIVERS_STRUCTURE_TYPE,
      .flags = getenv("ZE_ENABLE_ALT_DRIVERS") ? INIT_DRIVERS_ALL : INIT_DRIVERS_GPU};
  uint32_t found = 0;
  if (!api->InitDrivers || LEVEL_ZERO_CALL(api, InitDrivers, &found, NULL, &description) || !found)
    return false;
  found = (uint32_t)min_i64(found, *count);
  if (LEVEL_ZERO_CALL(api, InitDrivers, &found, handles, &description)) return false;
  *count = found;
  return true;
}

/* zeInit and zeDriverGet are deprecated, and undefined beside a host's zeInitDrivers. They serve
 * only where that finds nothing, as with a loader or drivers that are older. */
lt_status level_zero_list_drivers(const LevelZero *api, uint32_t *count,
                                  ze_driver_handle_t *handles) {
  if (init_drivers(api, count, handles)) return LT_OK;
  ze_result_t result = LEVEL_ZERO_CALL(api, Init, 0);
  if (result != ZE_RESULT_SUCCESS) return level_zero_error(result, "zeInit", "");
  uint32_t found = 0;
  result = LEVEL_ZERO_CALL(api, DriverGet, &found, NULL);
  *count = (uint32_t)min_i64(found, *count);
  if (result == ZE_RESULT_SUCCESS && found)
    result = LEVEL_ZERO_CALL(api, DriverGet, count, handles);
  if (result != ZE_RESULT_SUCCESS) return level_zero_error(result, "zeDriverGet", "");
  return found ? LT_OK : error_set(LT_ERROR_DEVICE, "it has no driver");
}

lt_status level_zero_open_loader(LevelZero *api) {
  const char *drivers = getenv("ZE_ENABLE_ALT_DRIVERS");
  if (drivers && !*drivers)
    return error_set(LT_ERROR_DEVICE, "ZE_ENABLE_ALT_DRIVERS is empty, which would crash it");
  void *loader = dlopen(LOADER_FILE, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!loader) return error_set(LT_ERROR_DEVICE, "%s", dlerror());
  api->is_loader = true;
  api->InitDrivers = (InitDrivers)dlsym(loader, "zeInitDrivers");
#define FILL(Table, table, slot, name) api->name = (ze_pfn##name##_t)dlsym(loader, "ze" #name);
  LEVEL_ZERO_FUNCTIONS(FILL)
#undef FILL
  return check_functions(api);
}

lt_status level_zero_open_bundled(LevelZero *api) {
#define FILL(Table, table, slot, name)                                                             \
  {                                                                                                \
    ze_pfnGet##Table##ProcAddrTable_t get = (ze_pfnGet##Table##ProcAddrTable_t)plugin_open(        \
        BUNDLED_FILE, "zeGet" #Table "ProcAddrTable");                                             \
    if (!get) return error_status();                                                               \
    ze_##table##_dditable_t slots = {0};                                                           \
    get(ZE_API_VERSION_CURRENT, &slots);                                                           \
    api->name = slots.pfn##slot;                                                                   \
  }
  LEVEL_ZERO_FUNCTIONS(FILL)
#undef FILL
  return check_functions(api);
}
