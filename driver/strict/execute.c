/* Checks and runs one command of the strict device. */
#include "driver/strict/execute.h"

#include "driver/cpu/transfer.h"
#include "driver/driver.h"
#include "driver/strict/memory.h"

static ze_result_t check_launch(const Stream *stream, const Command *command) {
  const Launch *launch = &command->launch;
  const char *name = launch->kernel->name;
  if (launch->module->context != stream->context)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "kernel %s is of another context", name);
  for (uint32_t i = 0; i < launch->kernel->argument_count; i++) {
    const void *pointer = strict_pointer_argument(command, i);
    Allocation buffer;
    if (!pointer) continue;
    if (!strict_memory_find(stream, pointer, &buffer))
      return driver_fail(
          ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "argument %u of kernel %s is not in a live allocation of this context and device", i,
          name);
    if (buffer.bytes > UINT32_MAX && !launch->module->binary.has_large_buffers)
      return driver_fail(
          ZE_RESULT_ERROR_INVALID_ARGUMENT,
          "argument %u of kernel %s is over 4 GB, and the module was not built for that", i, name);
  }
  return ZE_RESULT_SUCCESS;
}

/* Gives the host's addresses for the transfer of the command. */
static ze_result_t resolve(const Stream *stream, const Command *command, Transfer *resolved) {
  const Transfer *transfer = &command->transfer;
  Allocation buffer;
  *resolved = *transfer;
  resolved->destination = strict_memory_resolve(stream, transfer->destination, transfer->bytes);
  if (!resolved->destination) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  if (command->kind != COMMAND_COPY)
    return strict_memory_find(stream, transfer->destination, &buffer)
               ? ZE_RESULT_SUCCESS
               : driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "only a copy can write to memory that the context did not allocate");
  resolved->source = strict_memory_resolve(stream, transfer->source, transfer->bytes);
  if (!resolved->source) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  uintptr_t distance = (uintptr_t)transfer->destination - (uintptr_t)transfer->source;
  if (distance < transfer->bytes || -distance < transfer->bytes)
    return driver_fail(ZE_RESULT_ERROR_OVERLAPPING_REGIONS, "the two ranges of a copy overlap");
  return ZE_RESULT_SUCCESS;
}

static bool is_transfer(const Command *command) {
  return command->kind == COMMAND_COPY || command->kind == COMMAND_FILL ||
         command->kind == COMMAND_TIMESTAMP;
}

ze_result_t strict_check(const Stream *stream, const Command *command) {
  for (uint32_t i = 0; i <= command->wait_count; i++) {
    const Event *event = i < command->wait_count ? command->waits[i] : command->signal;
    if (event && event->context != stream->context)
      return driver_fail(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                         "the event is of another context");
  }
  if (command->kind == COMMAND_LAUNCH) return check_launch(stream, command);
  return is_transfer(command) ? resolve(stream, command, &(Transfer){0}) : ZE_RESULT_SUCCESS;
}

/* The checks are made again, since memory may have been freed under the command. */
bool strict_execute(const Stream *stream, const Command *command) {
  if (command->kind == COMMAND_LAUNCH)
    return check_launch(stream, command) == ZE_RESULT_SUCCESS &&
           strict_execute_launch(stream, command);
  if (!is_transfer(command)) return true;
  Transfer on_host;
  if (resolve(stream, command, &on_host) != ZE_RESULT_SUCCESS) return false;
  if (command->kind == COMMAND_COPY)
    cpu_copy(on_host.destination, on_host.source, on_host.bytes);
  else if (command->kind == COMMAND_FILL)
    cpu_fill(on_host.destination, command->data, command->data_bytes, on_host.bytes);
  else
    cpu_write_time(on_host.destination);
  return true;
}
