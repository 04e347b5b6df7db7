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

Offsets offsets_listed(const Body *body, int access, uint32_t axes, Range range, int64_t capacity) {
  LoopBuilder *b = body->b;
  Offsets offsets = {.table = loop_private_array(b, TYPE_I64, capacity)};
  Odometer odometer = odometer_at(body, axes, range.begin);
  Value position = loop_for(b, loop_int(0), loop_sub(b, range.end, range.begin), loop_int(1));
  Point origin = body_origin(body), point = odometer_point(body, &odometer, &origin);
  loop_store(b, offsets.table, position, body_offset(body, &point, access));
  odometer_advance(body, &odometer, loop_int(1));
  loop_end(b);
  return offsets;
}

Value offsets_at(LoopBuilder *b, const Offsets *offsets, Value position) {
  if (value_exists(offsets->table)) return loop_load(b, offsets->table, position, 1);
  return loop_add(b, offsets->start, loop_mul(b, position, offsets->stride));
}
