/* Command lists. An immediate one submits each command; a regular one keeps it for a queue. */
#include "driver/command_list.h"

#include "support/memory.h"

struct _ze_command_list_handle_t {
  Stream stream; /* open only in an immediate list */
  bool is_immediate, is_closed;
  Command *first, **end;
};

static ze_result_t create(Context *context, Device *device,
                          const ze_command_list_desc_t *description, CommandList **list) {
  if (description->commandQueueGroupOrdinal != 0)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the device has one group of queues");
  *list = memory_allocate(sizeof **list);
  if (!*list) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  **list = (CommandList){{context, device}, .end = &(*list)->first};
  return ZE_RESULT_SUCCESS;
}

static ze_result_t create_immediate(Context *context, Device *device,
                                    const ze_command_queue_desc_t *description,
                                    CommandList **created) {
  CommandList *list = memory_allocate(sizeof *list);
  if (!list) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *list = (CommandList){.is_immediate = true};
  ze_result_t result = stream_open(&list->stream, context, device, description);
  if (result == ZE_RESULT_SUCCESS)
    *created = list;
  else
    memory_free(list);
  return result;
}

/* It writes nothing to the stream, which a background thread may still be reading. */
static ze_result_t reset(CommandList *list) {
  for (Command *command = list->first, *next; command; command = next) {
    next = command->next;
    memory_free(command);
  }
  list->first = NULL;
  list->end = &list->first;
  list->is_closed = false;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy(CommandList *list) {
  reset(list);
  if (list->is_immediate) list->stream.device->backend->close_stream(&list->stream);
  memory_free(list);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t close_list(CommandList *list) {
  list->is_closed = !list->is_immediate;
  return ZE_RESULT_SUCCESS;
}

ze_result_t command_list_check_executable(const CommandList *list, const Stream *stream) {
  if (!list->is_closed)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a queue executes only closed lists");
  if (list->stream.context != stream->context || list->stream.device != stream->device)
    return driver_fail(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                       "the list was made for another context or device");
  return ZE_RESULT_SUCCESS;
}

ze_result_t command_list_execute(const CommandList *list, Stream *stream) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  for (const Command *command = list->first; command && result == ZE_RESULT_SUCCESS;
       command = command->next)
    result = stream_submit(stream, command);
  return result;
}

static ze_result_t keep(CommandList *list, const Command *command) {
  if (list->is_closed) return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the list is closed");
  Command *copy = command_copy(command);
  if (!copy) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *list->end = copy;
  list->end = &copy->next;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t append(CommandList *list, const Command *command) {
  Stream *stream = &list->stream;
  const Backend *backend = stream->device->backend;
  ze_result_t result = backend->check ? backend->check(stream, command) : ZE_RESULT_SUCCESS;
  if (result != ZE_RESULT_SUCCESS) return result;
  if (!list->is_immediate) return keep(list, command);
  return stream_end_submission(stream, stream_submit(stream, command));
}

static ze_result_t check_launch(const Device *device, const Kernel *kernel,
                                const ze_group_count_t *groups) {
  const ze_device_compute_properties_t *limits = &device->compute;
  const char *name = kernel->info->name;
  if (kernel->module->device != device)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "kernel %s is for another device", name);
  if (kernel->unset_count)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "kernel %s has %u unset arguments", name,
                       kernel->unset_count);
  if (kernel->local_bytes > limits->maxSharedLocalMemory)
    return driver_fail(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                       "kernel %s needs %u bytes of local memory, and the device allows %u", name,
                       kernel->local_bytes, limits->maxSharedLocalMemory);
  uint64_t plane = (uint64_t)groups->groupCountX * groups->groupCountY, total;
  if (groups->groupCountX > limits->maxGroupCountX ||
      groups->groupCountY > limits->maxGroupCountY ||
      groups->groupCountZ > limits->maxGroupCountZ ||
      __builtin_mul_overflow(plane, groups->groupCountZ, &total))
    return driver_fail(ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION,
                       "too many groups for kernel %s", name);
  return ZE_RESULT_SUCCESS;
}

static ze_result_t append_launch(CommandList *list, Kernel *kernel, const ze_group_count_t *groups,
                                 Event *signal, uint32_t wait_count, Event **waits) {
  ze_result_t result = check_launch(list->stream.device, kernel, groups);
  if (result != ZE_RESULT_SUCCESS) return result;
  const uint32_t *size = kernel->group_size;
  Launch launch = {.module = kernel->module,
                   .kernel = kernel->info,
                   .group_count = {groups->groupCountX, groups->groupCountY, groups->groupCountZ},
                   .group_size = {size[0], size[1], size[2]},
                   .local_bytes = kernel->local_bytes};
  return append(list, &(Command){.kind = COMMAND_LAUNCH,
                                 .wait_count = wait_count,
                                 .waits = waits,
                                 .signal = signal,
                                 .launch = launch,
                                 .data = kernel->arguments,
                                 .data_bytes = kernel->info->argument_bytes});
}

static ze_result_t append_copy(CommandList *list, void *destination, const void *source,
                               size_t bytes, Event *signal, uint32_t wait_count, Event **waits) {
  return append(list, &(Command){.kind = COMMAND_COPY,
                                 .wait_count = wait_count,
                                 .waits = waits,
                                 .signal = signal,
                                 .transfer = {destination, source, bytes}});
}

static ze_result_t append_fill(CommandList *list, void *destination, const void *pattern,
                               size_t pattern_bytes, size_t bytes, Event *signal,
                               uint32_t wait_count, Event **waits) {
  if (pattern_bytes == 0 || pattern_bytes > COMMAND_MAX_PATTERN ||
      pattern_bytes & (pattern_bytes - 1))
    return driver_fail(ZE_RESULT_ERROR_INVALID_SIZE, "a pattern cannot be %zu bytes",
                       pattern_bytes);
  return append(list, &(Command){.kind = COMMAND_FILL,
                                 .wait_count = wait_count,
                                 .waits = waits,
                                 .signal = signal,
                                 .transfer = {destination, NULL, bytes},
                                 .data = pattern,
                                 .data_bytes = pattern_bytes});
}

static ze_result_t append_timestamp(CommandList *list, uint64_t *destination, Event *signal,
                                    uint32_t wait_count, Event **waits) {
  return append(list, &(Command){.kind = COMMAND_TIMESTAMP,
                                 .wait_count = wait_count,
                                 .waits = waits,
                                 .signal = signal,
                                 .transfer = {(char *)destination, NULL, sizeof *destination}});
}

static ze_result_t append_barrier(CommandList *list, Event *signal, uint32_t wait_count,
                                  Event **waits) {
  return append(list, &(Command){.kind = COMMAND_BARRIER,
                                 .wait_count = wait_count,
                                 .waits = waits,
                                 .signal = signal});
}

static ze_result_t append_wait(CommandList *list, uint32_t count, Event **events) {
  return count ? append_barrier(list, NULL, count, events) : ZE_RESULT_SUCCESS;
}

static ze_result_t append_signal(CommandList *list, Event *event) {
  return append(list, &(Command){COMMAND_SIGNAL, .signal = event});
}

static ze_result_t append_reset(CommandList *list, Event *event) {
  return append(list, &(Command){COMMAND_RESET, .signal = event});
}

ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version,
                                          ze_command_list_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnCreate = create;
  pDdiTable->pfnCreateImmediate = create_immediate;
  pDdiTable->pfnDestroy = destroy;
  pDdiTable->pfnClose = close_list;
  pDdiTable->pfnReset = reset;
  pDdiTable->pfnAppendLaunchKernel = append_launch;
  pDdiTable->pfnAppendMemoryCopy = append_copy;
  pDdiTable->pfnAppendMemoryFill = append_fill;
  pDdiTable->pfnAppendWriteGlobalTimestamp = append_timestamp;
  pDdiTable->pfnAppendBarrier = append_barrier;
  pDdiTable->pfnAppendWaitOnEvents = append_wait;
  pDdiTable->pfnAppendSignalEvent = append_signal;
  pDdiTable->pfnAppendEventReset = append_reset;
  return ZE_RESULT_SUCCESS;
}
