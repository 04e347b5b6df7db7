/* An NVIDIA GPU's memory. With unified addressing, a pointer is the same on it and on the host. */
#pragma once

#include "driver/objects.h"

ze_result_t nvidia_memory_allocate(Allocation *allocation, size_t alignment);
void nvidia_memory_release(const Allocation *allocation);
