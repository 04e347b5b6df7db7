/* Contexts, which own allocations and are lost with their device. */
#include "driver/context.h"

#include "driver/allocation.h"
#include "support/memory.h"

static ze_result_t create_for_devices(ze_driver_handle_t driver,
                                      const ze_context_desc_t *description, uint32_t count,
                                      Device **devices, Context **context) {
  (void)driver, (void)description;
  if (driver_device_count() == 0)
    return driver_fail(ZE_RESULT_ERROR_UNINITIALIZED, "zeInit has not been called");
  *context = memory_allocate_zeroed(1, sizeof **context);
  if (!*context) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  for (uint32_t i = 0; i < (count ? count : driver_device_count()); i++) {
    Device *device = count ? devices[i] : driver_device(i);
    if (i == 0 || (device->pins_host_memory && !(*context)->device->pins_host_memory))
      (*context)->device = device;
  }
  return ZE_RESULT_SUCCESS;
}

static ze_result_t create(ze_driver_handle_t driver, const ze_context_desc_t *description,
                          Context **context) {
  return create_for_devices(driver, description, 0, NULL, context);
}

static ze_result_t destroy(Context *context) {
  allocation_free_all(context);
  memory_free(context);
  return ZE_RESULT_SUCCESS;
}

/* All memory is always resident. */
static ze_result_t change_residency(Context *context, Device *device, void *address, size_t bytes) {
  (void)device, (void)address, (void)bytes;
  return context_status(context);
}

static ze_result_t system_barrier(Context *context, Device *device) {
  ze_result_t result = context_status(context);
  if (result != ZE_RESULT_SUCCESS || !device->backend->system_barrier) return result;
  return device->backend->system_barrier(context, device);
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnCreateEx = create_for_devices;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnGetStatus = context_status;
  pDdiTable->pfnSystemBarrier = system_barrier;
  pDdiTable->pfnMakeMemoryResident = change_residency;
  pDdiTable->pfnEvictMemory = change_residency;
  return ZE_RESULT_SUCCESS;
}
