/* Fences, each of which wraps an event. */
#include "driver/driver.h"
#include "driver/event.h"
#include "support/memory.h"

static ze_result_t create(CommandQueue *queue, const ze_fence_desc_t *description, Fence **fence) {
  *fence = memory_allocate(sizeof **fence);
  if (!*fence) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  (*fence)->event = (Event){
      .context = queue->stream.context,
      .is_host_visible = true,
      .has_host_scope = true,
      .is_signalled = description->flags & ZE_FENCE_FLAG_SIGNALED,
  };
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(Fence *fence) {
  return event_destroy(&fence->event);
}

static ze_result_t synchronize(Fence *fence, uint64_t timeout) {
  return event_wait(&fence->event, timeout);
}

static ze_result_t query(Fence *fence) {
  return event_wait(&fence->event, 0);
}

static ze_result_t reset(Fence *fence) {
  return event_reset(&fence->event);
}

ze_result_t zeGetFenceProcAddrTable(ze_api_version_t version, ze_fence_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnHostSynchronize = synchronize;
  pDdiTable->pfnQueryStatus = query;
  pDdiTable->pfnReset = reset;
  return ZE_RESULT_SUCCESS;
}
