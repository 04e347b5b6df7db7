/* What the lowering knows about a device. The runtime fills it in from Level Zero properties. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum TargetKind {
  TARGET_CPU, /* has the CPU extension: a work-group is one task, on explicit vectors */
  TARGET_GPU, /* any other device: many scalar work-items */
} TargetKind;

/* All fields have one size, so that there is no padding and its bytes can be hashed. */
typedef struct Target {
  int64_t kind; /* a TargetKind */
  int64_t has_float64;
  int64_t max_argument_bytes;
  int64_t local_bytes; /* local memory of one work-group; on a CPU, private memory too */

  /* TARGET_CPU. */
  int64_t vector_bytes;
  int64_t vector_registers;
  int64_t has_mask_registers;
  int64_t has_byte_dots;
  int64_t has_bfloat16_dots;
  int64_t has_spare_adders;
  int64_t has_half_width_units;
  int64_t is_intel;
  int64_t cache_bytes[3];

  /* TARGET_GPU. */
  int64_t max_group_size;
  int64_t max_group_count[3];
  int64_t subgroup_size; /* the least that it offers; 1 if it has no sub-groups */
  int64_t compute_units; /* how many work-groups can run with a core to themselves */

  /* About how many threads a CPU has. It may change how independent work is cut into tasks, but
   * never a kernel or a result, so it is not hashed. */
  int64_t thread_hint;
  /* Settings, which pick among kernels and change none. */
  int64_t allows_winograd;
  int64_t allows_bfloat16_dots;
} Target;

enum { TARGET_HASHED_BYTES = offsetof(Target, thread_hint) };
