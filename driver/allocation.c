/* Host, device and shared memory, and the register that finds an allocation by any address in it.
 */
#include "driver/allocation.h"

#include "driver/context.h"
#include "support/lock.h"
#include "support/memory.h"

#include <unistd.h>

static Lock lock;

/* Sorted by address, under the lock. */
static struct {
  Allocation **items;
  size_t count, capacity;
} live;

static _Atomic uint64_t last_id;

/* How many allocations begin at or below `address`. */
static size_t count_up_to(const void *address) {
  size_t low = 0, high = live.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if ((uintptr_t)live.items[middle]->address <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool make_room(void) {
  if (live.count < live.capacity) return true;
  size_t capacity = 2 * live.capacity + 64;
  Allocation **items = memory_resize(live.items, capacity, sizeof *items);
  if (!items) return false;
  live.items = items;
  live.capacity = capacity;
  return true;
}

static bool insert(Allocation *allocation) {
  lock_acquire(&lock);
  bool has_room = make_room();
  if (has_room) {
    size_t at = count_up_to(allocation->address);
    memmove(live.items + at + 1, live.items + at, (live.count++ - at) * sizeof *live.items);
    live.items[at] = allocation;
  }
  lock_release(&lock);
  return has_room;
}

static Allocation *remove_at(size_t at) {
  Allocation *allocation = live.items[at];
  memmove(live.items + at, live.items + at + 1, (--live.count - at) * sizeof *live.items);
  return allocation;
}

static void destroy(Allocation *allocation) {
  allocation->device->backend->release(allocation);
  memory_free(allocation);
}

bool allocation_find(const void *address, Allocation *found) {
  lock_acquire(&lock);
  size_t count = count_up_to(address);
  if (count) *found = *live.items[count - 1];
  lock_release(&lock);
  return count && (uintptr_t)address - (uintptr_t)found->address <= found->bytes;
}

static Allocation *remove_last_of(const Context *context) {
  lock_acquire(&lock);
  size_t end = live.count;
  while (end && live.items[end - 1]->context != context)
    end--;
  Allocation *allocation = end ? remove_at(end - 1) : NULL;
  lock_release(&lock);
  return allocation;
}

void allocation_free_all(const Context *context) {
  for (Allocation *allocation; (allocation = remove_last_of(context));)
    destroy(allocation);
}

static ze_result_t check_request(const Allocation *request, size_t alignment, const void *chain) {
  const ze_relaxed_allocation_limits_exp_desc_t *relaxed =
      driver_find_extension(chain, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
  bool is_relaxed = relaxed && relaxed->flags & ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
  uint64_t limit =
      is_relaxed ? request->device->memory_bytes : request->device->properties.maxMemAllocSize;
  if (request->bytes == 0 || request->bytes > limit)
    return driver_fail(ZE_RESULT_ERROR_UNSUPPORTED_SIZE,
                       "an allocation holds from 1 to %lu bytes, not %zu", limit, request->bytes);
  if (alignment & (alignment - 1) || alignment > limit)
    return driver_fail(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT, "cannot align to %zu", alignment);
  return context_status(request->context);
}

static ze_result_t allocate(Allocation request, size_t alignment, const void *chain,
                            void **address) {
  if (!request.device) request.device = request.context->device;
  ze_result_t result = check_request(&request, alignment, chain);
  if (result != ZE_RESULT_SUCCESS) return result;
  Allocation *allocation = memory_allocate(sizeof *allocation);
  if (!allocation) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  *allocation = request;
  allocation->id = ++last_id;
  result = request.device->backend->allocate(allocation, alignment);
  if (result != ZE_RESULT_SUCCESS) {
    memory_free(allocation);
    return result;
  }
  if (!insert(allocation)) {
    destroy(allocation);
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  }
  *address = allocation->address;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t allocate_host(Context *context, const ze_host_mem_alloc_desc_t *description,
                                 size_t bytes, size_t alignment, void **address) {
  Allocation request = {.context = context, .type = ZE_MEMORY_TYPE_HOST, .bytes = bytes};
  return allocate(request, alignment, description->pNext, address);
}

static ze_result_t allocate_device(Context *context, const ze_device_mem_alloc_desc_t *description,
                                   size_t bytes, size_t alignment, Device *device, void **address) {
  Allocation request = {
      .context = context, .device = device, .type = ZE_MEMORY_TYPE_DEVICE, .bytes = bytes};
  return allocate(request, alignment, description->pNext, address);
}

static ze_result_t allocate_shared(Context *context, const ze_device_mem_alloc_desc_t *description,
                                   const ze_host_mem_alloc_desc_t *host_description, size_t bytes,
                                   size_t alignment, Device *device, void **address) {
  (void)host_description;
  Allocation request = {
      .context = context, .device = device, .type = ZE_MEMORY_TYPE_SHARED, .bytes = bytes};
  return allocate(request, alignment, description->pNext, address);
}

static ze_result_t free_memory(Context *context, void *address) {
  lock_acquire(&lock);
  size_t count = count_up_to(address);
  Allocation *allocation = count ? live.items[count - 1] : NULL;
  bool is_known = allocation && allocation->address == address && allocation->context == context;
  if (is_known) remove_at(count - 1);
  lock_release(&lock);
  if (!is_known)
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the context did not allocate %p",
                       address);
  destroy(allocation);
  return ZE_RESULT_SUCCESS;
}

static bool find_inside(const Context *context, const void *address, Allocation *found) {
  return allocation_find(address, found) && found->context == context &&
         (uintptr_t)address - (uintptr_t)found->address < found->bytes;
}

static ze_result_t get_properties(Context *context, const void *address,
                                  ze_memory_allocation_properties_t *properties, Device **device) {
  Allocation found;
  if (!find_inside(context, address, &found)) found = (Allocation){.type = ZE_MEMORY_TYPE_UNKNOWN};
  properties->type = found.type;
  properties->id = found.id;
  properties->pageSize = (uint64_t)sysconf(_SC_PAGESIZE);
  if (device) *device = found.type == ZE_MEMORY_TYPE_HOST ? NULL : found.device;
  return ZE_RESULT_SUCCESS;
}

static ze_result_t get_range(Context *context, const void *address, void **base, size_t *bytes) {
  Allocation found;
  if (!find_inside(context, address, &found))
    return driver_fail(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the context did not allocate %p",
                       address);
  if (base) *base = found.address;
  if (bytes) *bytes = found.bytes;
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetMemProcAddrTable(ze_api_version_t version, ze_mem_dditable_t *pDdiTable) {
  if (!driver_serves(version)) return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  pDdiTable->pfnAllocHost = allocate_host;
  pDdiTable->pfnAllocDevice = allocate_device;
  pDdiTable->pfnAllocShared = allocate_shared;
  pDdiTable->pfnFree = free_memory;
  pDdiTable->pfnGetAllocProperties = get_properties;
  pDdiTable->pfnGetAddressRange = get_range;
  return ZE_RESULT_SUCCESS;
}
