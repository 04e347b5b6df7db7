/* The conventions of Level Zero calls: failures, two-step queries, pNext chains and timeouts. */
#include "driver/driver.h"

#include "support/clock.h"

ze_result_t driver_fail(ze_result_t result, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(LT_ERROR_DEVICE, format, arguments);
  va_end(arguments);
  return result;
}

uint32_t driver_count_query(uint32_t *count, const void *items, uint32_t available) {
  uint32_t capacity = *count;
  if (capacity == 0 || capacity > available) *count = available;
  return items && capacity ? *count : 0;
}

void driver_bytes_query(size_t *size, void *destination, Bytes source) {
  if (!destination || *size == 0 || *size > source.size) *size = source.size;
  if (destination) memcpy(destination, source.data, *size);
}

void driver_string_query(size_t *size, char *destination, const char *source) {
  if (*size == 0) destination = NULL;
  driver_bytes_query(size, destination, (Bytes){source, strlen(source) + 1});
  if (destination) destination[*size - 1] = '\0';
}

void driver_copy_properties(void *destination, const void *source, size_t size) {
  size_t header = sizeof(ze_base_properties_t);
  memcpy((char *)destination + header, (const char *)source + header, size - header);
}

void *driver_find_extension(const void *chain, ze_structure_type_t type) {
  for (const ze_base_desc_t *link = chain; link; link = link->pNext)
    if (link->stype == type) return (void *)link;
  return NULL;
}

/* Polling happens only while another thread holds up the work, so it need not be prompt. */
static const struct timespec poll_interval = {.tv_nsec = 20000};

ze_result_t driver_wait(ze_result_t (*poll)(void *object, uint64_t timeout), void *object,
                        uint64_t timeout) {
  ze_result_t result = poll(object, timeout);
  if (result != ZE_RESULT_NOT_READY || timeout == 0) return result;
  uint64_t start = (uint64_t)clock_now();
  while (result == ZE_RESULT_NOT_READY) {
    nanosleep(&poll_interval, NULL);
    uint64_t elapsed = timeout == UINT64_MAX ? 0 : (uint64_t)clock_now() - start;
    if (elapsed >= timeout) return poll(object, 0);
    result = poll(object, timeout - elapsed);
  }
  return result;
}
