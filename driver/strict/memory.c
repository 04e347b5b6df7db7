/* The strict device's memory: the CPU's, behind addresses that fault on the host. */
#include "driver/strict/memory.h"

#include "driver/allocation.h"
#include "driver/cpu/memory.h"
#include "driver/driver.h"
#include "support/integers.h"
#include "support/memory.h"

/* No x86-64 process can map an address from here on. Addresses are never used twice. */
static const uint64_t first_device_address = UINT64_C(1) << 62;

/* Between allocations, so that no index of 32 bits reaches from one into the next. */
static const int64_t gap_bytes = INT64_C(1) << 36;

/* Poisoning more would make every page of a huge allocation resident. */
enum { MOST_POISONED_BYTES = 64 << 20 };

bool strict_memory_is_device_address(const void *address) {
  return (uintptr_t)address >= first_device_address;
}

static char *next_device_address(size_t bytes) {
  static _Atomic uint64_t used;
  uint64_t span = (uint64_t)(round_up((int64_t)bytes, gap_bytes) + gap_bytes);
  uint64_t address = first_device_address + (uint64_t)gap_bytes + atomic_fetch_add(&used, span);
  return (char *)address; // NOLINT(performance-no-int-to-ptr): it points to nothing, by design
}

ze_result_t strict_memory_allocate(Allocation *allocation, size_t alignment) {
  Allocation *storage = memory_allocate(sizeof *storage);
  if (!storage) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *storage = *allocation;
  ze_result_t result = cpu_memory_allocate(storage, alignment);
  if (result != ZE_RESULT_SUCCESS) {
    memory_free(storage);
    return result;
  }
  memset(storage->address, STRICT_POISON,
         (size_t)min_i64((int64_t)storage->bytes, MOST_POISONED_BYTES));
  allocation->native = storage;
  allocation->address = allocation->type == ZE_MEMORY_TYPE_DEVICE
                            ? next_device_address(allocation->bytes)
                            : storage->address;
  return ZE_RESULT_SUCCESS;
}

void strict_memory_release(const Allocation *allocation) {
  cpu_memory_release(allocation->native);
  memory_free(allocation->native);
}

char *strict_memory_storage(const Allocation *allocation) {
  if (!strict_memory_is_device_address(allocation->address)) return allocation->address;
  return ((const Allocation *)allocation->native)->address;
}

bool strict_memory_find(const Stream *stream, const void *address, Allocation *found) {
  return allocation_find(address, found) && found->context == stream->context &&
         (found->type != ZE_MEMORY_TYPE_DEVICE || found->device == stream->device);
}

char *strict_memory_resolve(const Stream *stream, const void *address, size_t bytes) {
  Allocation found;
  if (!strict_memory_find(stream, address, &found)) {
    if (address && !strict_memory_is_device_address(address)) return (char *)address;
    driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                "%p is not the host's, nor a live allocation of this context and device", address);
    return NULL;
  }
  size_t offset = (uintptr_t)address - (uintptr_t)found.address;
  if (bytes <= found.bytes - offset) return strict_memory_storage(&found) + offset;
  /* Other memory of the host may begin where an allocation ends. */
  if (offset == found.bytes && !strict_memory_is_device_address(address)) return (char *)address;
  driver_fail(ZE_RESULT_ERROR_INVALID_SIZE,
              "%zu bytes from offset %zu pass the end of a buffer of %zu", bytes, offset,
              found.bytes);
  return NULL;
}
