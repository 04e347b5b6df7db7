/* Where an access is at each position of a range, with several axes taken as one. */
#pragma once

#include "lowering/cpu/nest.h"
#include "support/integers.h"

/* The indices of one position after another, in row-major order and with no division. */
typedef struct Odometer {
  uint32_t axes;
  Variable indices[LT_MAX_RANK];
} Odometer;

Odometer odometer_at(const Body *body, uint32_t axes, Value position);
Point odometer_point(const Body *body, const Odometer *odometer, const Point *parent);
/* The positions that are left along its last axis. */
Value odometer_run_left(const Body *body, const Odometer *odometer);
/* By no more steps than those. */
void odometer_advance(const Body *body, const Odometer *odometer, Value steps);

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
