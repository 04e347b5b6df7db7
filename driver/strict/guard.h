/* Checks every access of a running kernel: its bounds, its alignment, and races in local memory. */
#pragma once

#include "driver/command.h"
#include "driver/cpu/work_item.h"

#include <setjmp.h>

/* Memory that the kernel may touch. */
typedef struct Region {
  uint64_t address, bytes;
  char *storage;
  uint32_t argument;
} Region;

/* Who last touched a byte of local memory, and in which phase: the time between two barriers. */
typedef struct Shadow {
  uint64_t write_phase, read_phase;
  uint16_t writer, reader;
  bool has_other_readers, was_atomic;
} Shadow;

typedef struct Guard {
  WorkItem item; /* first, so that the kernel's callback finds the rest */
  uint16_t item_number;
  uint64_t phase; /* from 1 */
  Region private_memory, local_memory;
  Shadow *shadows;
  Region *buffers;
  uint32_t buffer_count, latest_buffer;
  jmp_buf on_fault; /* taken with the thread's error set */
} Guard;

/* For WorkItem.access. */
char *strict_guard_access(WorkItem *item, uint64_t address, uint64_t bytes, uint32_t alignment,
                          uint32_t kind);

_Noreturn void strict_guard_fault(Guard *guard, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
