/* Opening streams and waiting for them. */
#include "driver/stream.h"

ze_result_t stream_open(Stream *stream, Context *context, Device *device,
                        const ze_command_queue_desc_t *description) {
  if (description->ordinal != 0 || description->index != 0)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the device has one group of one queue");
  *stream = (Stream){context, device, description->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
                     description->priority == ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW};
  ze_result_t result = context_status(context);
  return result == ZE_RESULT_SUCCESS ? device->backend->open_stream(stream) : result;
}

static ze_result_t poll_stream(void *object, uint64_t timeout) {
  Stream *stream = object;
  return stream->device->backend->poll_stream(stream, timeout);
}

ze_result_t stream_wait(Stream *stream, uint64_t timeout) {
  return driver_wait(poll_stream, stream, timeout);
}
