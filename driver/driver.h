/* What the driver's objects share: the list of devices, failures, and the rules of queries. */
#pragma once

#include "driver/backend.h"

#include <level_zero/ze_ddi.h>
#include <string.h>

/* The devices found so far. The list only grows. */
uint32_t driver_device_count(void);
Device *driver_device(uint32_t index);

/* Sets the text that CPU_EXTENSION_LAST_ERROR gives, and returns `result`. */
ze_result_t driver_fail(ze_result_t result, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

/* Whether a loader of that version may be given our functions. */
static inline bool driver_serves(ze_api_version_t version) {
  return ZE_MAJOR_VERSION(version) == ZE_MAJOR_VERSION(ZE_API_VERSION_CURRENT);
}

/* Answers a query for the length of a list, and returns how many `items` are to be written. */
uint32_t driver_count_query(uint32_t *count, const void *items, uint32_t available);

/* Answers a query for the size or the content of a block of bytes. */
void driver_bytes_query(size_t *size, void *destination, Bytes source);

/* The same for a string, which is cut short to fit. */
void driver_string_query(size_t *size, char *destination, const char *source);

/* Copies a properties structure of `size` bytes, all but its stype and pNext. */
void driver_copy_properties(void *destination, const void *source, size_t size);

/* The structure of that type in a pNext chain, or NULL. */
void *driver_find_extension(const void *chain, ze_structure_type_t type);

/* Calls poll(object, time left) until it is no longer "not ready", or `timeout` ns have passed. */
ze_result_t driver_wait(ze_result_t (*poll)(void *object, uint64_t timeout), void *object,
                        uint64_t timeout);
