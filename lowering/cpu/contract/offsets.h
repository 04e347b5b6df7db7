/* Where an access is at each position of a range, with several axes taken as one. */
#pragma once

#include "lowering/cpu/nest.h"

typedef struct Offsets {
  Value start, stride; /* if they are evenly spaced */
  Value table;         /* if not */
} Offsets;

/* For an access that access_is_even holds for. */
Offsets offsets_even(const Body *body, int access, uint32_t axes, Range range);

/* For any access. The range is no longer than `capacity`. */
Offsets offsets_listed(const Body *body, int access, uint32_t axes, Range range, int64_t capacity);

/* `position` counts from the beginning of the range. */
Value offsets_at(LoopBuilder *b, const Offsets *offsets, Value position);
