/* Reduces long rows in two stages, for parallelism and for accuracy. */
#pragma once

#include "lowering/schedule/planner.h"

typedef struct SplitRows {
  /* Each has a new outer axis, which counts chunks, just before the axis that was split. The
   * second, if there is one, is the last and shorter chunk; its kernel can be the first's. */
  Fusion partials[2];
  int partial_count;
  Fusion total; /* combines the chunks, and makes the stores for each row */
} SplitRows;

/* Whether split_rows may be used. */
bool split_is_possible(const Fusion *fusion);

/* The first of the longest inner axes. */
int split_longest_axis(const Fusion *fusion);

/* Cuts inner axis `axis` into chunks of `chunk` positions, which is less than its extent. */
SplitRows split_rows(Planner *planner, const Fusion *fusion, int axis, int64_t chunk);
