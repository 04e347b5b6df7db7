/* Checks every access of a running kernel. */
#include "driver/strict/guard.h"

#include <stdlib.h>

static const char *const verbs[] = {"reads", "writes", "updates"};

void strict_guard_fault(Guard *guard, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(LT_ERROR_DEVICE, format, arguments);
  va_end(arguments);
  const uint64_t *group = guard->item.group_id;
  error_set(LT_ERROR_DEVICE, "item %u of group (%lu, %lu, %lu) %s", guard->item_number, group[0],
            group[1], group[2], error_message());
  longjmp(guard->on_fault, 1);
}

static bool holds(const Region *region, uint64_t address, uint64_t bytes) {
  uint64_t offset = address - region->address;
  return offset <= region->bytes && bytes <= region->bytes - offset;
}

static _Noreturn void report_stray(Guard *guard, uint64_t address, uint64_t bytes, uint32_t kind) {
  const Region *nearest = &guard->private_memory;
  for (uint32_t i = 0; i <= guard->buffer_count; i++) {
    const Region *region = i < guard->buffer_count ? &guard->buffers[i] : &guard->local_memory;
    if (labs((int64_t)(address - region->address)) < labs((int64_t)(address - nearest->address)))
      nearest = region;
  }
  int64_t offset = (int64_t)(address - nearest->address);
  if (nearest == &guard->private_memory || nearest == &guard->local_memory)
    strict_guard_fault(guard, "%s %lu bytes out of bounds, at offset %ld of %lu bytes of %s memory",
                       verbs[kind], bytes, offset, nearest->bytes,
                       nearest == &guard->local_memory ? "local" : "private");
  strict_guard_fault(
      guard, "%s %lu bytes out of bounds, at offset %ld of the %lu-byte buffer of argument %u",
      verbs[kind], bytes, offset, nearest->bytes, nearest->argument);
}

static void check_for_race(Guard *guard, uint64_t offset, AccessKind kind) {
  Shadow *shadow = &guard->shadows[offset];
  uint16_t self = guard->item_number;
  bool was_read = shadow->read_phase == guard->phase;
  bool other_read = was_read && (shadow->reader != self || shadow->has_other_readers);
  bool other_wrote = shadow->write_phase == guard->phase && shadow->writer != self &&
                     !(shadow->was_atomic && kind == ACCESS_ATOMIC);
  if (other_wrote || (other_read && kind != ACCESS_READ))
    strict_guard_fault(
        guard, "%s byte %lu of local memory, which another item %s, with no barrier between",
        verbs[kind], offset, other_wrote ? "writes" : "reads");
  if (kind == ACCESS_READ) {
    shadow->has_other_readers = other_read;
    shadow->read_phase = guard->phase;
    shadow->reader = self;
  } else {
    shadow->was_atomic = kind == ACCESS_ATOMIC;
    shadow->write_phase = guard->phase;
    shadow->writer = self;
  }
}

static const Region *find_buffer(Guard *guard, uint64_t address, uint64_t bytes) {
  for (uint32_t tried = 0; tried < guard->buffer_count; tried++) {
    const Region *buffer = &guard->buffers[guard->latest_buffer];
    if (holds(buffer, address, bytes)) return buffer;
    if (++guard->latest_buffer == guard->buffer_count) guard->latest_buffer = 0;
  }
  return NULL;
}

char *strict_guard_access(WorkItem *item, uint64_t address, uint64_t bytes, uint32_t alignment,
                          uint32_t kind) {
  Guard *guard = (Guard *)item;
  const Region *region = &guard->private_memory;
  if (holds(&guard->local_memory, address, bytes)) {
    region = &guard->local_memory;
    for (uint64_t i = 0; i < bytes; i++)
      check_for_race(guard, address - region->address + i, kind);
  } else if (!holds(region, address, bytes)) {
    region = find_buffer(guard, address, bytes);
  }
  if (!region) report_stray(guard, address, bytes, kind);
  if (address & (alignment - 1))
    strict_guard_fault(guard, "%s at an address that is not aligned to %u", verbs[kind], alignment);
  return region->storage + (address - region->address);
}
