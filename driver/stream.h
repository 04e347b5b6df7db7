/* What queues and immediate lists share: a way of handing commands to a backend. */
#pragma once

#include "driver/context.h"

ze_result_t stream_open(Stream *stream, Context *context, Device *device,
                        const ze_command_queue_desc_t *description);
ze_result_t stream_wait(Stream *stream, uint64_t timeout);

static inline ze_result_t stream_submit(Stream *stream, const Command *command) {
  if (stream->context->is_lost) return context_status(stream->context);
  if (command->signal)
    atomic_store_explicit(&command->signal->signaller, stream->device, memory_order_release);
  return stream->device->backend->submit(stream, command);
}

/* Ends a submission that has had `result` so far. */
static inline ze_result_t stream_end_submission(Stream *stream, ze_result_t result) {
  return result == ZE_RESULT_SUCCESS && stream->is_synchronous ? stream_wait(stream, UINT64_MAX)
                                                               : result;
}
