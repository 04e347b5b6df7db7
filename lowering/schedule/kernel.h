/* A kernel: a fusion with its extents, offsets, scalars and most strides taken out.
 *
 * Its arguments are, in order: a pointer for each access, or an iota's offset; each scalar; each
 * extent; the strides that are not compiled in; the schedule's parameters. */
#pragma once

#include "lowering/schedule/planner.h"

/* In a kernel's accesses, STRIDE_ARGUMENT + k stands for stride argument k. */
enum { LOWEST_LITERAL_STRIDE = -4, HIGHEST_LITERAL_STRIDE = 4, STRIDE_ARGUMENT = 1 << 16 };

struct Kernel {
  const Schedule *schedule;
  const void *variant;
  Fusion fusion;
  int stride_count, parameter_count;
  Kernel *stages; /* see stages.h */
  int stage_count;
  int margin_bytes; /* of an element, if it fills a margin: see margin.h */
  char *key;        /* the variant and the fusion's arrays lie inside it */
  size_t key_bytes;
};
