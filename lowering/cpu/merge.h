#pragma once

#include "lowering/schedule/sort_keys.h"

/* Merges each pair of sorted runs of `run` keys, a power of two, from `keys` into `merged`. Both
 * are as SortKeys describes them. */
void cpu_merge_runs(Planner *planner, const Fusion *keys, const Fusion *merged, int32_t lanes,
                    int64_t run);
