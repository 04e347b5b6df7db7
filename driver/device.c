/* Devices: their list, and the properties that their backends gave them. */
#include "driver/driver.h"

static ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count, Device **devices) {
  (void)driver;
  uint32_t wanted = driver_count_query(count, devices, driver_device_count());
  for (uint32_t i = 0; i < wanted; i++)
    devices[i] = driver_device(i);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_sub_devices(Device *device, uint32_t *count, Device **devices) {
  (void)device;
  driver_count_query(count, devices, 0);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(Device *device, ze_device_properties_t *properties) {
  driver_copy_properties(properties, &device->properties, sizeof *properties);
  if (device->backend->describe) device->backend->describe(device, properties);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_compute_properties(Device *device,
                                          ze_device_compute_properties_t *properties) {
  driver_copy_properties(properties, &device->compute, sizeof *properties);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_module_properties(Device *device,
                                         ze_device_module_properties_t *properties) {
  driver_copy_properties(properties, &device->module, sizeof *properties);
  binary_identify(device->code_identity, properties->nativeKernelSupported.id);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_queue_groups(Device *device, uint32_t *count,
                                    ze_command_queue_group_properties_t *groups) {
  (void)device;
  if (!driver_count_query(count, groups, 1)) return ZE_RESULT_SUCCESS;
  groups->flags =
      ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  groups->maxMemoryFillPatternSize = COMMAND_MAX_PATTERN;
  groups->numQueues = 1;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_memories(Device *device, uint32_t *count,
                                ze_device_memory_properties_t *memories) {
  ze_device_memory_properties_t memory = {.totalSize = device->memory_bytes, .name = "memory"};
  if (driver_count_query(count, memories, 1))
    driver_copy_properties(memories, &memory, sizeof memory);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_memory_access(Device *device,
                                     ze_device_memory_access_properties_t *properties) {
  ze_memory_access_cap_flags_t access =
      ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  properties->hostAllocCapabilities = access;
  properties->deviceAllocCapabilities = access;
  properties->sharedSingleDeviceAllocCapabilities = access;
  properties->sharedCrossDeviceAllocCapabilities = 0;
  properties->sharedSystemAllocCapabilities = device->takes_host_pointers ? access : 0;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_caches(Device *device, uint32_t *count,
                              ze_device_cache_properties_t *caches) {
  ze_device_cache_properties_t cache = {.cacheSize = device->cache_bytes};
  if (driver_count_query(count, caches, 1)) driver_copy_properties(caches, &cache, sizeof cache);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t can_access_peer(Device *device, Device *peer, ze_bool_t *answer) {
  *answer = device == peer;
  return ZE_RESULT_SUCCESS;
}

/* It is contexts that are lost: a new one finds the device reset. */
static ze_result_t get_status(Device *device) {
  (void)device;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnGet = get_devices;
  pDdiTable->pfnGetSubDevices = get_sub_devices;
  pDdiTable->pfnGetProperties = get_properties;
  pDdiTable->pfnGetComputeProperties = get_compute_properties;
  pDdiTable->pfnGetModuleProperties = get_module_properties;
  pDdiTable->pfnGetCommandQueueGroupProperties = get_queue_groups;
  pDdiTable->pfnGetMemoryProperties = get_memories;
  pDdiTable->pfnGetMemoryAccessProperties = get_memory_access;
  pDdiTable->pfnGetCacheProperties = get_caches;
  pDdiTable->pfnCanAccessPeer = can_access_peer;
  pDdiTable->pfnGetStatus = get_status;
  return ZE_RESULT_SUCCESS;
}
