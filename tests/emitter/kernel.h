/* Runs loop IR on the bundled driver, which validates each module before it compiles it. */
#pragma once

#include "lowering/arithmetic/arithmetic.h"
#include "support/integers.h"
#include "tests/harness.h"

/* Builds a kernel whose arguments are all buffers. */
typedef void KernelBuilder(LoopBuilder *b, const void *context);

/* `buffers` ends with NULL. */
void kernel_run(KernelBuilder *build, const void *context, void *const *buffers, int groups);

/* One primitive over arrays in memory form. */
typedef struct Mapping {
  Prim prim;
  lt_dtype dtype;
  lt_dtype operand_dtype; /* that of the result if left out */
  uint64_t attribute;
  int lanes;
  bool y_is_scalar; /* then `y` holds one element */
  int64_t count;
} Mapping;

/* `y` is NULL for a primitive of one operand. */
void kernel_map(Mapping mapping, const void *x, const void *y, void *results);
