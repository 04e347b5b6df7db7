/* Shares blocks of memory among values whose lives do not overlap. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Tenant {
  int64_t bytes;
  int32_t first, last; /* the launches between which it lives, both included */
  bool is_owner;       /* it outlives the run, so its block is its own, and has just its size */
  bool is_at_start;    /* it cannot have an offset */
  int32_t block;       /* the result, with the next */
  int64_t offset;
} Tenant;

/* Returns the number of blocks. Each needs to reach the end of all its tenants. */
int32_t tenancy_assign(Arena *arena, Tenant *tenants, int32_t count);
