/* The register of live allocations. */
#pragma once

#include "driver/objects.h"

/* Copies out the allocation, of any context, that holds `address` or ends exactly there. */
bool allocation_find(const void *address, Allocation *found);

void allocation_free_all(const Context *context);
