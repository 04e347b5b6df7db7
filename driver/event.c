/* Events, as the host sees them. */
#include "driver/event.h"

#include "driver/context.h"
#include "support/memory.h"

static ze_result_t create(EventPool *pool, const ze_event_desc_t *description, Event **event) {
  if (description->index >= pool->description.count)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a pool of %u has no event %u",
                       pool->description.count, description->index);
  *event = memory_allocate(sizeof **event);
  if (!*event) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  **event = (Event){
      .context = pool->context,
      .is_host_visible = pool->description.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
      .has_host_scope = description->signal & ZE_EVENT_SCOPE_FLAG_HOST,
  };
  return ZE_RESULT_SUCCESS;
}

ze_result_t event_destroy(Event *event) {
  if (event->users)
    return driver_fail(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "a command in flight uses the event");
  if (event->native_owner) event->native_owner->release_event(event);
  memory_free(event);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t poll_event(void *object, uint64_t timeout) {
  Event *event = object;
  const Device *signaller = event->signaller;
  if (signaller) return signaller->backend->poll_event(event, timeout);
  if (event->context->is_lost) return context_status(event->context);
  return event->is_signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t event_wait(Event *event, uint64_t timeout) {
  return driver_wait(poll_event, event, timeout);
}

static ze_result_t query(Event *event) {
  return poll_event(event, 0);
}

ze_result_t event_reset(Event *event) {
  if (!event->users) atomic_store_explicit(&event->signaller, NULL, memory_order_release);
  atomic_store_explicit(&event->is_signalled, false, memory_order_release);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t signal_from_host(Event *event) {
  event->is_signalled = true;
  for (uint32_t i = 0; i < driver_device_count(); i++)
    if (driver_device(i)->backend->resume) driver_device(i)->backend->resume();
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = event_destroy;
  pDdiTable->pfnHostSignal = signal_from_host;
  pDdiTable->pfnHostSynchronize = event_wait;
  pDdiTable->pfnQueryStatus = query;
  pDdiTable->pfnHostReset = event_reset;
  return ZE_RESULT_SUCCESS;
}
