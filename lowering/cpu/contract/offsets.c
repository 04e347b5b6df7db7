/* Lists the offsets of a range of positions, so that inner loops need not divide. */
#include "lowering/cpu/contract/offsets.h"

#include "lowering/cpu/contract/factor.h"

Offsets offsets_even(const Body *body, int access, uint32_t axes, Range range) {
  Value stride = body_stride(body, access, axes_last(axes));
  return (Offsets){loop_mul(body->b, range.begin, stride), stride};
}

/* Steps the indices to the next position, as an odometer does. */
static void advance(const Body *body, uint32_t axes, const Variable *indices) {
  LoopBuilder *b = body->b;
  int axis = axes_last(axes);
  uint32_t earlier = axes & ~axes_only_last(axes);
  Value next = loop_add(b, loop_get(b, indices[axis]), loop_int(1));
  loop_set(b, indices[axis], next);
  if (!earlier) return;
  loop_if(b, loop_equal(b, next, body->extents[axis]));
  loop_set(b, indices[axis], loop_int(0));
  advance(body, earlier, indices);
  loop_end(b);
}

Offsets offsets_listed(const Body *body, int access, uint32_t axes, Range range, int64_t capacity) {
  LoopBuilder *b = body->b;
  Offsets offsets = {.table = loop_private_array(b, TYPE_I64, capacity)};
  Point origin = body_origin(body), point = body_at_flat(body, &origin, axes, range.begin);
  Variable indices[LT_MAX_RANK] = {0};
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(axes, axis)) indices[axis] = loop_variable(b, point.index[axis]);

  Value position = loop_for(b, loop_int(0), loop_sub(b, range.end, range.begin), loop_int(1));
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(axes, axis)) point.index[axis] = loop_get(b, indices[axis]);
  loop_store(b, offsets.table, position, body_offset(body, &point, access));
  advance(body, axes, indices);
  loop_end(b);
  return offsets;
}

Value offsets_at(LoopBuilder *b, const Offsets *offsets, Value position) {
  if (value_exists(offsets->table)) return loop_load(b, offsets->table, position, 1);
  return loop_add(b, offsets->start, loop_mul(b, position, offsets->stride));
}
