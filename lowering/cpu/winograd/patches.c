#include "lowering/cpu/winograd/patches.h"

/* The directions in which a patch is whole, in an order that keeps each direction's together. */
enum { WHOLE_DOWN, WHOLE_BOTH, WHOLE_ACROSS, WHOLE_NEITHER, KINDS };

/* The fields of a record. The corner has an index for each axis before the columns. */
enum { RECORD_KIND, RECORD_SIDES, RECORD_CORNER = RECORD_SIDES + DIRECTIONS };

static const Window *window_of(const Patches *patches) {
  return &patches->variant->filters.window;
}

/* NONE for an axis that is not transformed. */
static int direction_of(const Patches *patches, int axis) {
  const int32_t *axes = patches->variant->pixel_axes;
  return axis == axes[ACROSS] ? ACROSS : axis == axes[DOWN] ? DOWN : NONE;
}

static int side_along(const Patches *patches, int direction) {
  return direction == NONE ? 1 : window_of(patches)->method.along[direction].side;
}

static Value count_along(const Patches *patches, int axis) {
  int direction = direction_of(patches, axis);
  return direction == NONE ? patches->body->extents[axis]
                           : patches->body->parameters[WINOGRAD_PATCH_COUNTS + direction];
}

static Value record_of(const Patches *patches, Value index) {
  LoopBuilder *b = patches->body->b;
  Value fields = loop_int(RECORD_CORNER + window_of(patches)->column_axis);
  return loop_advance(b, patches->records, loop_mul(b, index, fields));
}

/* Records the patch that is number `flat` in the order of the axes. */
static void record_patch(const Patches *patches, Value flat, Value record) {
  const Body *body = patches->body;
  LoopBuilder *b = body->b;
  Value sides[] = {loop_int(1), loop_int(1)}, is_whole[DIRECTIONS];
  for (uint32_t axes = window_pixel_axes(window_of(patches)); axes;) {
    int axis = axes_last(axes);
    axes ^= 1u << axis;
    int direction = direction_of(patches, axis), side = side_along(patches, direction);
    Value place = axes ? loop_rem(b, flat, count_along(patches, axis)) : flat, first = place;
    flat = loop_div(b, flat, count_along(patches, axis));
    if (direction != NONE) {
      Value dilation = patches->dilations[direction];
      Value past = loop_sub(b, place, body->parameters[WINOGRAD_WHOLE_PATCHES + direction]);
      first = loop_sub(b, window_start_of_run(b, place, side, dilation),
                       loop_max(b, past, loop_int(0)));
      Value most =
          loop_select(b, loop_less(b, past, loop_int(0)), loop_int(side), loop_int(side - 1));
      sides[direction] =
          loop_min(b, most, loop_div_up(b, loop_sub(b, body->extents[axis], first), dilation));
    }
    loop_store(b, record, loop_int(RECORD_CORNER + axis), first);
  }
  for (int i = 0; i < DIRECTIONS; i++) {
    loop_store(b, record, loop_int(RECORD_SIDES + i), sides[i]);
    is_whole[i] = loop_equal(b, sides[i], loop_int(side_along(patches, i)));
  }
  Value kind = loop_select(
      b, is_whole[DOWN],
      loop_select(b, is_whole[ACROSS], loop_int(WHOLE_BOTH), loop_int(WHOLE_DOWN)),
      loop_select(b, is_whole[ACROSS], loop_int(WHOLE_ACROSS), loop_int(WHOLE_NEITHER)));
  loop_store(b, record, loop_int(RECORD_KIND), kind);
}

/* A patch is written at the end of the order, which grows only if it is of the kind in turn. */
static void sort_by_kind(const Patches *patches) {
  LoopBuilder *b = patches->body->b;
  Variable placed = loop_variable(b, loop_int(0));
  Value kind = loop_for(b, loop_int(0), loop_int(KINDS), loop_int(1));
  loop_store(b, patches->starts, kind, loop_get(b, placed));
  Value index = loop_for(b, loop_int(0), patches->count, loop_int(1));
  Value end = loop_get(b, placed);
  Value is_its_turn =
      loop_equal(b, loop_load(b, record_of(patches, index), loop_int(RECORD_KIND), 1), kind);
  loop_store(b, patches->order, end, index);
  loop_set(b, placed, loop_select(b, is_its_turn, loop_add(b, end, loop_int(1)), end));
  loop_end(b);
  loop_end(b);
}

Patches patches_list(const Body *body, const WinogradVariant *variant) {
  LoopBuilder *b = body->b;
  const Window *window = &variant->filters.window;
  int axes = window->column_axis;
  Patches patches = {
      body,
      variant,
      winograd_group(body, window),
      .records = loop_private_array(b, TYPE_I64, WINOGRAD_MOST_PATCHES * (RECORD_CORNER + axes)),
      .order = loop_private_array(b, TYPE_I64, WINOGRAD_MOST_PATCHES + 1),
      .starts = loop_private_array(b, TYPE_I64, KINDS)};
  for (int i = 0; i < DIRECTIONS; i++)
    patches.dilations[i] =
        variant->is_dilated ? body->parameters[WINOGRAD_DILATIONS + i] : loop_int(1);
  Value all = loop_int(1);
  for (int axis = 0; axis < axes; axis++)
    if (axis_in(window_pixel_axes(window), axis))
      all = loop_mul(b, all, count_along(&patches, axis));
  Range share = range_of_task(body, WINOGRAD_PATCHES, all, variant->filters.shape.height);
  patches.count = loop_sub(b, share.end, share.begin);

  Value index = loop_for(b, loop_int(0), patches.count, loop_int(1));
  record_patch(&patches, loop_add(b, share.begin, index), record_of(&patches, index));
  loop_end(b);
  sort_by_kind(&patches);
  return patches;
}

Range patches_of_point(const Patches *patches, Value point) {
  LoopBuilder *b = patches->body->b;
  Method method = window_of(patches)->method;
  Value width = loop_int(winograd_span(method.along[ACROSS]));
  Value is_last_row =
      loop_greater_equal(b, loop_add(b, point, width), loop_int(winograd_points(method)));
  Value is_last_column = winograd_is_last_column(b, method, point);
  Value starts[KINDS];
  for (int kind = 0; kind < KINDS; kind++)
    starts[kind] = loop_load(b, patches->starts, loop_int(kind), 1);
  Value end = loop_select(b, is_last_column, starts[WHOLE_NEITHER], patches->count);
  return (Range){loop_select(b, is_last_column, starts[WHOLE_BOTH], starts[WHOLE_DOWN]),
                 loop_select(b, is_last_row, starts[WHOLE_ACROSS], end)};
}

Patch patches_open(const Patches *patches) {
  const Body *body = patches->body;
  LoopBuilder *b = body->b;
  Patch patch = {loop_for(b, loop_int(0), patches->count, loop_int(1)), patches->group};
  Value record = record_of(patches, loop_load(b, patches->order, patch.number, 1));
  for (int axis = 0; axis < window_of(patches)->column_axis; axis++)
    if (axis_in(window_pixel_axes(window_of(patches)), axis))
      patch.corner = body_at(body, &patch.corner, axis,
                             loop_load(b, record, loop_int(RECORD_CORNER + axis), 1));
  for (int i = 0; i < DIRECTIONS; i++)
    patch.sides[i] = side_along(patches, i) == 1
                         ? loop_int(1)
                         : loop_load(b, record, loop_int(RECORD_SIDES + i), 1);
  return patch;
}

Value patches_open_outputs(const Patches *patches, const Patch *patch, int direction,
                           Point *pixel) {
  LoopBuilder *b = patches->body->b;
  int axis = patches->variant->pixel_axes[direction];
  Value index = loop_for(b, loop_int(0), patch->sides[direction], loop_int(1));
  if (axis != NONE)
    *pixel = body_at(patches->body, pixel, axis,
                     loop_fma(b, index, patches->dilations[direction], patch->corner.index[axis]));
  return index;
}

Value patches_distance(const Patches *patches) {
  int direction = direction_of(patches, axes_last(window_pixel_axes(window_of(patches))));
  return loop_int(patches->variant->is_dilated ? 1 : side_along(patches, direction));
}
