/* The strict device's memory. The address of a device allocation means nothing to the host. */
#pragma once

#include "driver/objects.h"

/* What memory holds before it is written: a NaN to floats, and -1 to integers. */
enum { STRICT_POISON = 0xff };

ze_result_t strict_memory_allocate(Allocation *allocation, size_t alignment);
void strict_memory_release(const Allocation *allocation);

/* Whether it is, or once was, in the range of device allocations. */
bool strict_memory_is_device_address(const void *address);

/* Where the host finds the allocation's first byte. */
char *strict_memory_storage(const Allocation *allocation);

/* Finds the allocation that holds `address`, if that stream's device may use it. */
bool strict_memory_find(const Stream *stream, const void *address, Allocation *found);

/* Where the host finds a range that a copy names. On failure it is NULL, and the error is set. */
char *strict_memory_resolve(const Stream *stream, const void *address, size_t bytes);
