/* Command queues, which execute closed lists. */
#include "driver/command_list.h"
#include "support/memory.h"

static ze_result_t create(Context *context, Device *device,
                          const ze_command_queue_desc_t *description, CommandQueue **created) {
  CommandQueue *queue = memory_allocate(sizeof *queue);
  if (!queue) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  ze_result_t result = stream_open(&queue->stream, context, device, description);
  if (result == ZE_RESULT_SUCCESS)
    *created = queue;
  else
    memory_free(queue);
  return result;
}

static ze_result_t destroy(CommandQueue *queue) {
  queue->stream.device->backend->close_stream(&queue->stream);
  memory_free(queue);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t execute(CommandQueue *queue, uint32_t count, CommandList **lists, Fence *fence) {
  Stream *stream = &queue->stream;
  if (count == 0) return driver_fail(ZE_RESULT_ERROR_INVALID_SIZE, "there is no list to execute");
  ze_result_t result = context_status(stream->context);
  for (uint32_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
    result = command_list_check_executable(lists[i], stream);
  for (uint32_t i = 0; i < count && result == ZE_RESULT_SUCCESS; i++)
    result = command_list_execute(lists[i], stream);
  if (fence && result == ZE_RESULT_SUCCESS)
    result = stream_submit(stream, &(Command){COMMAND_BARRIER, .signal = &fence->event});
  return stream_end_submission(stream, result);
}

static ze_result_t synchronize(CommandQueue *queue, uint64_t timeout) {
  return stream_wait(&queue->stream, timeout);
}

ze_result_t zeGetCommandQueueProcAddrTable(ze_api_version_t version,
                                           ze_command_queue_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnExecuteCommandLists = execute;
  pDdiTable->pfnSynchronize = synchronize;
  return ZE_RESULT_SUCCESS;
}
