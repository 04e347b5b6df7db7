/* Resizing the last axes of a tensor, one axis at a time, with PyTorch's choice of samples. */
#include "ops/reduction.h"
#include "ops/view.h"
#include "ops/window.h"
#include "support/integers.h"

static bool check_size(const lt_tensor *x, const int64_t *size, size_t count) {
  int64_t checked[LT_MAX_RANK];
  if (!check_list("size", size, count, (size_t)x->layout.rank) ||
      !window_read_list("size", (WindowList){size, count}, 1, (int)count, checked))
    return false;
  return REQUIRE(axes_size(x, axes_range(x->layout.rank - (int)count, (int)count)) > 0,
                 LT_ERROR_SHAPE, "%s has an empty axis to resize", SHAPE_OF(x));
}

/* Part i is from floor(i * extent / parts) to ceil((i + 1) * extent / parts). */
static lt_tensor *part_means(lt_tensor *x, int axis, int64_t parts) {
  if (!x) return NULL;
  int64_t extent = x->layout.shape[axis], product;
  if (!check_product(extent, parts, &product) || !check_result_rank((size_t)x->layout.rank + 1))
    return NULL;
  unsigned inside = 1U << (axis + 1);
  int trailing = x->layout.rank - 1 - axis;
  lt_tensor *scaled = lt_multiply(positions(parts, trailing + 1), given_int(extent));
  lt_tensor *start = lt_floor_divide(scaled, given_int(parts));
  lt_tensor *end = lt_floor_divide(lt_add(scaled, given_int(extent + parts - 1)), given_int(parts));
  lt_tensor *places = lt_add(start, positions(divide_up(extent, parts) + 1, trailing));
  lt_tensor *held = lt_minimum(places, given_int(extent - 1));
  lt_tensor *elements = lt_take(x, view_drop_axes(held, axes_range(2, trailing)), axis);
  lt_tensor *sums =
      reduction_sum(lt_where(lt_less(places, end), elements, literal(0)), inside, true);
  return view_drop_axes(lt_divide(sums, lt_subtract(end, start)), inside);
}

lt_tensor *lt_adaptive_avg_pool(lt_tensor *x, const int64_t *size, size_t size_count) {
  TRACK_OP(adaptive_avg_pool, x);
  if (!check_size(x, size, size_count)) return NULL;
  int count = (int)size_count, first = x->layout.rank - count;
  int64_t window[LT_MAX_RANK];
  bool is_even = count >= 1 && count <= WINDOW_MAX_RANK;
  for (int i = 0; i < count; i++) {
    window[i] = x->layout.shape[first + i] / size[i];
    is_even &= x->layout.shape[first + i] % size[i] == 0;
  }
  if (is_even) return op_return(lt_avg_pool(x, window, size_count, NULL, 0, NULL, 0, false, false));
  lt_tensor *result = widened_float(x);
  /* Whole rows are gathered a vector at a time, so the last axis goes when there are fewest. */
  bool grows = count > 1 && size[0] > x->layout.shape[first];
  for (int step = 0; step < count; step++) {
    int i = grows ? count - 1 - step : step;
    result = part_means(result, first + i, size[i]);
  }
  return op_return(converted(result, x->dtype));
}

/* Where the centre of each new position falls on the old axis, whose first element spans 0 to 1. */
static lt_tensor *centres(lt_tensor *position, double ratio) {
  return lt_multiply(lt_add(position, literal(0.5)), given_float(ratio));
}

static lt_tensor *index_below(lt_tensor *place, int64_t extent) {
  return lt_minimum(converted(place, LT_INT64), given_int(extent - 1));
}

static lt_tensor *sample_nearest(lt_tensor *x, int axis, int64_t size, double ratio,
                                 bool is_exact) {
  lt_tensor *position = converted(positions(size, 0), LT_FLOAT32);
  lt_tensor *place =
      is_exact ? centres(position, ratio) : lt_multiply(position, given_float(ratio));
  return lt_take(x, index_below(place, x->layout.shape[axis]), axis);
}

static lt_tensor *sample_linear(lt_tensor *x, int axis, int64_t size, double ratio,
                                bool align_corners) {
  int64_t extent = x->layout.shape[axis];
  lt_tensor *position = converted(positions(size, 0), x->dtype);
  lt_tensor *place =
      align_corners
          ? lt_multiply(position, given_float((double)(extent - 1) / (double)max_i64(size - 1, 1)))
          : lt_relu(lt_subtract(centres(position, ratio), literal(0.5)));
  lt_tensor *low = index_below(place, extent), *high = index_below(lt_add(low, literal(1)), extent);
  lt_tensor *share = lt_minimum(lt_subtract(place, low), literal(1));
  share = view_place(share, &axis, x->layout.rank);
  x = detached(x); /* or each take would store a view again */
  return lt_add(lt_multiply(lt_take(x, low, axis), lt_subtract(literal(1), share)),
                lt_multiply(lt_take(x, high, axis), share));
}

static bool check_scales(const double *scales, size_t count, size_t axes) {
  if (!check_list("scales", scales, count, axes) ||
      !REQUIRE(count == 0 || count == axes, LT_ERROR_ARGUMENT, "%zu scales do not fit %zu axes",
               count, axes))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!REQUIRE(scales[i] > 0, LT_ERROR_ARGUMENT, "a scale cannot be %g", scales[i])) return false;
  return true;
}

lt_tensor *lt_interpolate(lt_tensor *x, const int64_t *size, size_t size_count,
                          const double *scales, size_t scales_count, lt_interpolation mode,
                          bool align_corners) {
  TRACK_OP(interpolate, x);
  bool is_linear = mode == LT_INTERPOLATION_LINEAR;
  if (!check_kind(x->dtype, KINDS_REAL) || !check_size(x, size, size_count) ||
      !check_scales(scales, scales_count, size_count) ||
      !REQUIRE((unsigned)mode <= LT_INTERPOLATION_LINEAR, LT_ERROR_ARGUMENT, "%d is not a mode",
               mode) ||
      !REQUIRE(is_linear || !align_corners, LT_ERROR_ARGUMENT, "only linear aligns corners"))
    return NULL;
  lt_tensor *result = is_linear ? widened_float(x) : x;
  for (int i = (int)size_count - 1, axis = x->layout.rank - 1; result && i >= 0; i--, axis--) {
    if (size[i] == x->layout.shape[axis]) continue;
    double ratio = scales_count ? 1 / scales[i] : (double)x->layout.shape[axis] / (double)size[i];
    result = is_linear ? sample_linear(result, axis, size[i], ratio, align_corners)
                       : sample_nearest(result, axis, size[i], ratio,
                                        mode == LT_INTERPOLATION_NEAREST_EXACT);
  }
  return op_return(converted(result, x->dtype));
}
