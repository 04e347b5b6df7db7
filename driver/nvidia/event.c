/* The CUDA event behind a Level Zero event. */
#include "driver/nvidia/event.h"

#include "support/memory.h"

typedef struct NvidiaEvent {
  CudaEvent handle;
  Device *device;   /* a CUDA event belongs to one context */
  bool is_recorded; /* until then, CUDA would answer for its previous use */
} NvidiaEvent;

void nvidia_event_release(Event *event) {
  NvidiaEvent *native = event->native;
  if (nvidia_enter(native->device) == ZE_RESULT_SUCCESS) {
    cuda.EventDestroy(native->handle);
    nvidia_leave(NULL, ZE_RESULT_SUCCESS);
  }
  memory_free(native);
  event->native = NULL;
  event->native_owner = NULL;
}

ze_result_t nvidia_event_expect(Event *event, Device *device) {
  NvidiaEvent *native = event->native;
  if (native && native->device == device) {
    native->is_recorded = false;
    return ZE_RESULT_SUCCESS;
  }
  if (native) nvidia_event_release(event);
  native = memory_allocate(sizeof *native);
  if (!native) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *native = (NvidiaEvent){.device = device};
  ze_result_t result = CUDA_CALL(EventCreate, &native->handle, NV_UNTIMED_EVENT);
  if (result != ZE_RESULT_SUCCESS) {
    memory_free(native);
    return result;
  }
  event->native = native;
  event->native_owner = &nvidia_backend;
  return ZE_RESULT_SUCCESS;
}

ze_result_t nvidia_event_record(Event *event, CudaStream stream) {
  NvidiaEvent *native = event->native;
  ze_result_t result = CUDA_CALL(EventRecord, native->handle, stream);
  native->is_recorded = result == ZE_RESULT_SUCCESS;
  return result;
}

CudaEvent nvidia_event_handle(const Event *event) {
  const NvidiaEvent *native = event->native;
  return native && native->is_recorded && native->device == event->signaller ? native->handle
                                                                             : NULL;
}

bool nvidia_event_is_awaitable(const Event *event) {
  return event->is_signalled || nvidia_event_handle(event);
}

ze_result_t nvidia_event_await(const Event *event, CudaStream stream) {
  CudaEvent handle = nvidia_event_handle(event);
  return handle ? CUDA_CALL(StreamWaitEvent, stream, handle, 0) : ZE_RESULT_SUCCESS;
}
