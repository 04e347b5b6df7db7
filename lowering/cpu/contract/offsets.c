/* Lists the offsets of a range of positions, so that inner loops need not divide. */
#include "lowering/cpu/contract/offsets.h"

#include "lowering/cpu/contract/factor.h"

Offsets offsets_even(const Body *body, int access, uint32_t axes, Range range) {
  Value stride = body_stride(body, access, axes_last(axes));
  return (Offsets){loop_mul(body->b, range.begin, stride), stride};
}

Odometer odometer_at(const Body *body, uint32_t axes, Value position) {
  Odometer odometer = {axes};
  Point origin = body_origin(body), point = body_at_flat(body, &origin, axes, position);
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(axes, axis)) odometer.indices[axis] = loop_variable(body->b, point.index[axis]);
  return odometer;
}

Point odometer_point(const Body *body, const Odometer *odometer, const Point *parent) {
  Point point = *parent;
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(odometer->axes, axis))
      point = body_at(body, &point, axis, loop_get(body->b, odometer->indices[axis]));
  return point;
}

Value odometer_run_left(const Body *body, const Odometer *odometer) {
  int axis = axes_last(odometer->axes);
  return loop_sub(body->b, body->extents[axis], loop_get(body->b, odometer->indices[axis]));
}

static void advance(const Body *body, uint32_t axes, const Variable *indices, Value steps) {
  LoopBuilder *b = body->b;
  int axis = axes_last(axes);
  uint32_t earlier = axes & ~axes_only_last(axes);
  Value next = loop_add(b, loop_get(b, indices[axis]), steps);
  loop_set(b, indices[axis], next);
  if (!earlier) return;
  loop_if(b, loop_equal(b, next, body->extents[axis]));
  loop_set(b, indices[axis], loop_int(0));
  advance(body, earlier, indices, loop_int(1));
  loop_end(b);
}

void odometer_advance(const Body *body, const Odometer *odometer, Value steps) {
  advance(body, odometer->axes, odometer->indices, steps);
}

/* It goes run by run along the last axis, in whole vectors. */
Offsets offsets_listed(const Body *body, int access, uint32_t axes, Range range, int64_t capacity) {
  enum { LANES = 4 };
  LoopBuilder *b = body->b;
  int axis = axes_last(axes);
  Offsets offsets = {.table = loop_private_array(b, TYPE_I64, capacity + LANES)};
  Value stride = body_stride(body, access, axis), count = loop_sub(b, range.end, range.begin);
  Value steps = loop_mul(b, loop_ramp(b, TYPE_I64, LANES), stride);
  Odometer odometer = odometer_at(body, axes, range.begin);
  Variable done = loop_variable(b, loop_int(0));
  loop_repeat(b);
  Value first = loop_get(b, done);
  loop_break_if(b, loop_greater_equal(b, first, count));
  Point origin = body_origin(body), point = odometer_point(body, &odometer, &origin);
  Value length = loop_min(b, loop_sub(b, count, first), odometer_run_left(body, &odometer));
  Value start = body_offset(body, &point, access);
  Value at = loop_for_nonempty(b, loop_int(0), length, loop_int(LANES));
  loop_store(b, offsets.table, loop_add(b, first, at),
             loop_add(b, steps, loop_fma(b, at, stride, start)));
  loop_end(b);
  odometer_advance(body, &odometer, length);
  loop_set(b, done, loop_add(b, first, length));
  loop_end(b);
  return offsets;
}

Value offsets_at(LoopBuilder *b, const Offsets *offsets, Value position) {
  if (value_exists(offsets->table)) return loop_load(b, offsets->table, position, 1);
  return loop_add(b, offsets->start, loop_mul(b, position, offsets->stride));
}
