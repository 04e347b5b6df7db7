/* The public functions for devices. */
#include "executor/head_start.h"
#include "runtime/buffer.h"
#include "support/error.h"

lt_device *lt_device_get(const char *name) {
  lt_device *device = name ? device_find(name) : device_default();
  if (!device) error_prefix(__func__);
  return device;
}

lt_device *lt_device_at(size_t index) {
  return device_usable_at(index);
}

const char *lt_device_name(const lt_device *device) {
  if (device) return device_name(device);
  error_set(LT_ERROR_ARGUMENT, "%s: the device is NULL", __func__);
  return NULL;
}

int64_t lt_device_query(lt_device *device, lt_device_property property) {
  if (!device && !(device = device_default())) {
    error_prefix(__func__);
    return -1;
  }
  switch (property) {
  case LT_DEVICE_HAS_FLOAT64: return device_target(device)->has_float64;
  case LT_DEVICE_MEMORY_LIVE: return buffer_figures(device).live;
  case LT_DEVICE_MEMORY_CACHED: return buffer_figures(device).cached;
  case LT_DEVICE_MEMORY_PEAK: return buffer_figures(device).peak;
  }
  error_set(LT_ERROR_ARGUMENT, "%s: there is no property %d", __func__, (int)property);
  return -1;
}

lt_status lt_device_trim(lt_device *device) {
  if (!device) device = device_default();
  head_start_cancel();
  return device && device_trim(device) == LT_OK ? LT_OK : error_prefix(__func__);
}
