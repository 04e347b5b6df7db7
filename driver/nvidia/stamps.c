/* Timestamps from CUDA events. CUDA gives only the time between two, so a stream's clock starts at
 * the host's, and adds those up. */
#include "driver/nvidia/stamps.h"

#include "driver/allocation.h"
#include "support/clock.h"
#include "support/memory.h"

struct Stamp {
  CudaEvent event;
  char *destination;
  Stamp *next;
};

bool nvidia_stamps_suit(const Command *command) {
  Allocation allocation;
  return command->kind == COMMAND_TIMESTAMP &&
         allocation_find(command->transfer.destination, &allocation) &&
         allocation.type == ZE_MEMORY_TYPE_HOST;
}

static ze_result_t add_spare(Stamps *stamps) {
  Stamp *stamp = memory_allocate_zeroed(1, sizeof *stamp);
  if (!stamp) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  ze_result_t result = CUDA_CALL(EventCreate, &stamp->event, NV_TIMED_EVENT);
  if (result == ZE_RESULT_SUCCESS)
    stamps->spare = stamp;
  else
    memory_free(stamp);
  return result;
}

ze_result_t nvidia_stamps_record(Stamps *stamps, CudaStream stream, const Command *command) {
  ze_result_t result = stamps->spare ? ZE_RESULT_SUCCESS : add_spare(stamps);
  if (result == ZE_RESULT_SUCCESS) result = CUDA_CALL(EventRecord, stamps->spare->event, stream);
  if (result != ZE_RESULT_SUCCESS) return result;
  Stamp *stamp = stamps->spare;
  stamps->spare = stamp->next;
  *stamp = (Stamp){stamp->event, command->transfer.destination};
  *(stamps->first ? &stamps->last->next : &stamps->first) = stamp;
  stamps->last = stamp;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t write_first(Stamps *stamps) {
  Stamp *stamp = stamps->first, *earlier = stamps->latest;
  float milliseconds = 0;
  ze_result_t result =
      earlier ? CUDA_CALL(EventElapsedTime, &milliseconds, earlier->event, stamp->event)
              : CUDA_CALL(EventQuery, stamp->event);
  if (result != ZE_RESULT_SUCCESS) return result;
  stamps->time = earlier ? stamps->time + (uint64_t)(milliseconds * 1e6) : (uint64_t)clock_now();
  memcpy(stamp->destination, &stamps->time, sizeof stamps->time);
  stamps->first = stamp->next;
  stamp->next = NULL;
  stamps->latest = stamp;
  if (earlier) {
    earlier->next = stamps->spare;
    stamps->spare = earlier;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t nvidia_stamps_write(Stamps *stamps) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  while (stamps->first && result == ZE_RESULT_SUCCESS)
    result = write_first(stamps);
  return result == ZE_RESULT_NOT_READY ? ZE_RESULT_SUCCESS : result;
}

void nvidia_stamps_free(Stamps *stamps, bool has_context) {
  Stamp *lists[] = {stamps->first, stamps->latest, stamps->spare};
  for (int i = 0; i < 3; i++)
    for (Stamp *stamp = lists[i], *next; stamp; stamp = next) {
      next = stamp->next;
      if (has_context) cuda.EventDestroy(stamp->event);
      memory_free(stamp);
    }
}
