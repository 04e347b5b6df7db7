/* The steps of a bitonic sorting network, on vectors of keys.
 *
 * Every comparison puts the lesser key first. So a merge of two sorted runs begins by comparing
 * mirrored places, and places past the end of a row can stand for the greatest key. */
#pragma once

#include "lowering/schedule/body.h"

enum { BITONIC_MOST_STAGES = 3, BITONIC_MOST_VECTORS = 1 << BITONIC_MOST_STAGES };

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

/* Up to `most` keys from `start` in a row of the body's sort. Its accesses from `access` on are
 * their `parts`. */
KeyArray bitonic_row(const Body *body, int access, int parts, int lanes, Value row, Value start,
                     Value most);

Keys bitonic_load(LoopBuilder *b, const KeyArray *array, Value at);
void bitonic_store(LoopBuilder *b, const KeyArray *array, Value at, Keys keys);

Value bitonic_precedes(LoopBuilder *b, Keys x, Keys y);
Keys bitonic_select(LoopBuilder *b, Value condition, Keys x, Keys y);
Keys bitonic_reverse(LoopBuilder *b, Keys keys);

Keys bitonic_sort_lanes(LoopBuilder *b, Keys keys);

/* The last stages of a merge: those within one vector. */
Keys bitonic_merge_lanes(LoopBuilder *b, Keys keys);

/* The stages of a merge that compare whole vectors, `count` of them. */
void bitonic_order_vectors(LoopBuilder *b, Keys *keys, int count, bool opens_merge);

/* Does `stages` stages in registers, on the vector at `offset` in each part of `span` keys from
 * `base`. `opens_merge` says that these are the first stages of a merge. */
void bitonic_merge_vectors(LoopBuilder *b, const KeyArray *array, Value base, Value span,
                           Value offset, int stages, bool opens_merge);
