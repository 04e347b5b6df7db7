/* The steps of a bitonic sorting network, on vectors of keys.
 *
 * Every comparison puts the lesser key first. So a merge of two sorted runs begins by comparing
 * mirrored places, and places past the end of a row can stand for the greatest key. */
#pragma once

#include "lowering/loop/builder.h"

/* Keys, and if `count` is 2 the positions that break their ties. */
typedef struct Keys {
  Value parts[2];
  int count;
} Keys;

/* Keys in memory: the parts are pointers. If `length` is a value, only so many are really there. */
typedef struct KeyArray {
  Keys pointers;
  Value length;
  int lanes;
} KeyArray;

Keys bitonic_load(LoopBuilder *b, const KeyArray *array, Value at);
void bitonic_store(LoopBuilder *b, const KeyArray *array, Value at, Keys keys);

Keys bitonic_sort_lanes(LoopBuilder *b, Keys keys);

/* The last stages of a merge: those within one vector. */
Keys bitonic_merge_lanes(LoopBuilder *b, Keys keys);

/* Does `stages` stages in registers, on the vector at `offset` in each part of `span` keys from
 * `base`. `opens_merge` says that these are the first stages of a merge. */
void bitonic_merge_vectors(LoopBuilder *b, const KeyArray *array, Value base, Value span,
                           Value offset, int stages, bool opens_merge);

enum { BITONIC_MOST_STAGES = 3 };
