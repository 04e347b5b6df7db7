/* Growing and cutting a tensor at its edges. */
#include "ops/padding.h"

#include "ops/view.h"
#include "support/integers.h"

#include <inttypes.h>

static bool check_widths(const lt_tensor *x, int axis, const int64_t *pair, int64_t *extent) {
  for (int side = 0; side < 2; side++)
    if (!REQUIRE(pair[side] >= -SHAPE_MAX_SIZE && pair[side] <= SHAPE_MAX_SIZE, LT_ERROR_LIMIT,
                 "a width of %" PRId64 " is too much", pair[side]))
      return false;
  *extent = pair[0] + x->layout.shape[axis] + pair[1];
  return REQUIRE(*extent >= 0, LT_ERROR_SHAPE, "axis %d of %s is too short for widths of %s", axis,
                 SHAPE_OF(x), shape_text(pair, 2).text);
}

lt_tensor *padding_fill(lt_tensor *x, const int64_t *widths, int count, lt_tensor *value) {
  if (!x || !value) return NULL;
  int first = x->layout.rank - count;
  Layout whole = x->layout;
  bool changes = false;
  for (int i = 0; i < count; i++) {
    if (!check_widths(x, first + i, widths + 2 * i, &whole.shape[first + i])) return NULL;
    changes |= widths[2 * i] || widths[2 * i + 1];
  }
  if (!changes) return x;
  /* The rewrite stage can compare margins that are compiled in. */
  lt_tensor *result = value->is_constant
                          ? record_constant(value->scalar, x->dtype, whole.shape, whole.rank)
                          : lt_full(whole.shape, whole.rank, value, x->dtype, NULL);
  lt_tensor *kept = x, *interior = result;
  for (int i = 0; i < count; i++) {
    int axis = first + i;
    int64_t from = max_i64(-widths[2 * i], 0), to = max_i64(widths[2 * i], 0);
    int64_t length = max_i64(min_i64(x->layout.shape[axis] - from, whole.shape[axis] - to), 0);
    kept = view_range(kept, axis, from, length);
    interior = view_range(interior, axis, to, length);
  }
  return record_write(interior, kept) ? NULL : result;
}

/* Brings positions beyond the ends of an axis back inside it. */
static lt_tensor *folded(lt_tensor *position, int64_t extent, lt_pad_mode mode) {
  if (mode == LT_PAD_MODE_CIRCULAR) return lt_remainder(position, given_int(extent));
  if (mode == LT_PAD_MODE_REPLICATE)
    return lt_minimum(lt_maximum(position, literal(0)), given_int(extent - 1));
  lt_tensor *period = given_int(2 * (extent - 1)), *phase = lt_remainder(position, period);
  return lt_minimum(phase, lt_subtract(period, phase));
}

static lt_tensor *pad_from_inside(lt_tensor *x, int axis, const int64_t *pair, lt_pad_mode mode) {
  int64_t extent;
  if (!x || !check_widths(x, axis, pair, &extent)) return NULL;
  if (!pair[0] && !pair[1]) return x;
  if (x->layout.shape[axis] == 0)
    return op_fail(LT_ERROR_SHAPE, "axis %d of %s has nothing to pad with", axis, SHAPE_OF(x));
  lt_tensor *position = lt_subtract(positions(extent, 0), given_int(pair[0]));
  return lt_take(x, folded(position, x->layout.shape[axis], mode), axis);
}

/* Of the axes from `first` on. `widths` has a pair for each. */
static lt_tensor *pad_by_gathering(lt_tensor *x, int first, const int64_t *widths,
                                   lt_pad_mode mode) {
  for (int axis = first; x && axis < x->layout.rank; axis++)
    x = pad_from_inside(x, axis, widths + 2 * (axis - first), mode);
  return x;
}

/* A gather along the last axis goes element by element, so a large tensor is copied in parts. */
static bool is_worth_copying(const lt_tensor *x, const int64_t *widths, int count) {
  enum { FEWEST_ELEMENTS = 1 << 14, INTERIOR_SHARE = 2, MOST_PARTS = 27 };
  if (count == 0 || x->size < FEWEST_ELEMENTS) return false;
  const int64_t *shape = x->layout.shape + x->layout.rank - count, *last = widths + 2 * (count - 1);
  for (int i = 0; i < 2 * count; i++)
    if (widths[i] < 0 || widths[i] > shape[i / 2] / INTERIOR_SHARE) return false;
  int64_t parts = 1;
  for (const int64_t *pair = widths; pair <= last; pair += 2)
    parts *= 1 + (pair[0] > 0) + (pair[1] > 0);
  return (last[0] || last[1]) && parts <= MOST_PARTS;
}

/* The view of `x` that fills a margin. It is narrower than the axis. */
static lt_tensor *margin_of(lt_tensor *x, int axis, bool is_after, int64_t width,
                            lt_pad_mode mode) {
  Layout layout = x->layout;
  int64_t extent = layout.shape[axis];
  if (mode == LT_PAD_MODE_CIRCULAR)
    view_narrow_axis(&layout, axis, is_after ? 0 : extent - width, width, 1);
  else if (mode == LT_PAD_MODE_REPLICATE)
    view_narrow_axis(&layout, axis, is_after ? extent - 1 : 0, width, 0);
  else
    view_narrow_axis(&layout, axis, is_after ? extent - 2 : width, width, -1);
  return record_view(x, &layout);
}

/* Writes the interior, and then the margins, of each axis from `axis` on. */
static bool write_parts(lt_tensor *target, lt_tensor *x, int axis, const int64_t *pair,
                        lt_pad_mode mode) {
  if (!target || !x) return false;
  if (axis == x->layout.rank) return record_write(target, x) == LT_OK;
  int64_t extent = x->layout.shape[axis], starts[] = {0, pair[0] + extent};
  bool is_written =
      write_parts(view_range(target, axis, pair[0], extent), x, axis + 1, pair + 2, mode);
  for (int side = 0; side < 2 && is_written; side++)
    if (pair[side])
      is_written =
          write_parts(view_range(target, axis, starts[side], pair[side]),
                      margin_of(x, axis, side, pair[side], mode), axis + 1, pair + 2, mode);
  return is_written;
}

static lt_tensor *pad_by_copying(lt_tensor *x, int first, const int64_t *widths, lt_pad_mode mode) {
  Layout whole = x->layout;
  for (int axis = first; axis < whole.rank; axis++)
    whole.shape[axis] += widths[2 * (axis - first)] + widths[2 * (axis - first) + 1];
  lt_tensor *result = record_empty(x->dtype, whole.shape, whole.rank);
  return write_parts(result, x, first, widths, mode) ? result : NULL;
}

lt_tensor *lt_pad(lt_tensor *x, const int64_t *widths, size_t widths_count, lt_pad_mode mode,
                  lt_tensor *value) {
  TRACK_OP(pad, x);
  int rank = x->layout.rank;
  if (!op_accept_optional(value) || !check_list("widths", widths, widths_count, 2 * (size_t)rank) ||
      !REQUIRE(widths_count % 2 == 0, LT_ERROR_ARGUMENT, "the widths do not come in pairs") ||
      !REQUIRE((unsigned)mode <= LT_PAD_MODE_CIRCULAR, LT_ERROR_ARGUMENT, "%d is not a mode", mode))
    return NULL;
  int count = (int)widths_count / 2;
  if (mode == LT_PAD_MODE_CONSTANT)
    return op_return(padding_fill(x, widths, count, value ? value : literal(0)));
  if (is_worth_copying(x, widths, count))
    return op_return(pad_by_copying(x, rank - count, widths, mode));
  return op_return(pad_by_gathering(x, rank - count, widths, mode));
}
