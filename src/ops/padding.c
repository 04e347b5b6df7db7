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
  lt_tensor *result = lt_full(whole.shape, whole.rank, value, x->dtype, NULL);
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
  for (int i = 0; i < count; i++)
    x = pad_from_inside(x, rank - count + i, widths + 2 * i, mode);
  return op_return(x);
}
