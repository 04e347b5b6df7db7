/* Reduces every sort to one of dense rows of signed integers, between two plain maps. */
#pragma once

#include "lowering/schedule/planner.h"

enum { SORT_KEYS_ROW_AXIS, SORT_KEYS_SORTED_AXIS };

typedef struct SortKeys {
  Fusion encode; /* fills the keys */
  /* [rows, length], with no expression. Its first access is the int32 or int64 keys. If it has a
   * second, those int64 positions break ties and move with them. To be sorted in place. */
  Fusion keys;
  Fusion decode; /* makes the sort's own store from them */
} SortKeys;

SortKeys sort_keys_of(Planner *planner, const Fusion *sort);
