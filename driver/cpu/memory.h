/* The CPU's buffers, and the scratch memory in which kernels keep their arrays. */
#pragma once

#include "driver/objects.h"

ze_result_t cpu_memory_allocate(Allocation *allocation, size_t alignment);
void cpu_memory_release(const Allocation *allocation);

/* The limit on a kernel's private memory, and that on its local memory. */
enum { CPU_PRIVATE_BYTES = 16 << 20 };

/* The calling thread's room for both, which lasts until it exits. NULL without memory. */
char *cpu_memory_scratch(void);
