/* Event pools. Their events are allocated one by one, so a pool is only a description. */
#include "driver/driver.h"
#include "support/memory.h"

static ze_result_t create(Context *context, const ze_event_pool_desc_t *description,
                          uint32_t device_count, Device **devices, EventPool **pool) {
  (void)device_count, (void)devices;
  if (description->count == 0)
    return driver_fail(ZE_RESULT_ERROR_INVALID_SIZE, "the pool is empty");
  if (description->flags & ~(ze_event_pool_flags_t)ZE_EVENT_POOL_FLAG_HOST_VISIBLE)
    return driver_fail(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "events have no timestamps and no IPC");
  *pool = memory_allocate(sizeof **pool);
  if (!*pool) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  **pool = (EventPool){context, *description};
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(EventPool *pool) {
  memory_free(pool);
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version,
                                        ze_event_pool_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  return ZE_RESULT_SUCCESS;
}
