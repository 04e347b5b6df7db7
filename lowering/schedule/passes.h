/* The passes over its rows that a fusion needs. */
#pragma once

#include "lowering/schedule/body.h"

typedef struct Pass {
  int16_t *totals; /* the reductions that it completes, or the scan that it runs */
  int total_count;
  bool stores;    /* it makes the stores for each position; only the last pass does */
  int16_t *needs; /* the totals, and what it stores: the expressions to hoist */
  int need_count;
} Pass;

typedef struct Passes {
  Pass *items;
  int count;
} Passes;

Passes passes_of(const Body *body);
