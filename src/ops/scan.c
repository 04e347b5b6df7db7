/* Running totals, and differences. */
#include "ops/formula.h"
#include "ops/view.h"

#include <inttypes.h>

/* Each order adds nodes to the graph, and so time to the call. */
enum { MAX_DIFFERENCE_ORDER = 1024 };

static lt_tensor *joined(lt_tensor *first, lt_tensor *second, int64_t axis) {
  return lt_concat((lt_tensor *[]){first, second}, 2, axis);
}

/* No primitive multiplies complex numbers, so each step doubles the run that a product covers. */
static lt_tensor *complex_running_product(lt_tensor *x, int64_t axis) {
  int64_t extent = x->layout.shape[axis];
  for (int64_t run = 1; run < extent; run *= 2) {
    lt_tensor *longer =
        lt_multiply(view_range(x, axis, 0, extent - run), view_range(x, axis, run, extent - run));
    x = joined(view_range(x, axis, 0, run), longer, axis);
  }
  return detached(x);
}

static lt_tensor *running(Prim combine, lt_tensor *x, int64_t axis) {
  if (!x) return NULL;
  if (!dtype_is(x->dtype, KIND_COMPLEX)) {
    lt_tensor *wide = widened(x, x->dtype);
    return converted(record_scan(combine_for(combine, x->dtype), wide, (int)axis), x->dtype);
  }
  if (combine == PRIM_MULTIPLY) return complex_running_product(x, axis);
  return record_as_complex(record_scan(combine, record_as_real(x), (int)axis));
}

/* `value`, in the shape of `x` but for an extent of 1 along the axis. */
static lt_tensor *edge_like(lt_tensor *x, int64_t axis, lt_tensor *value, lt_dtype dtype) {
  Layout edge = x->layout;
  edge.shape[axis] = 1;
  return lt_full(edge.shape, edge.rank, value, dtype, NULL);
}

static lt_tensor *running_total(Prim combine, lt_tensor *x, int64_t axis, bool include_initial,
                                lt_dtype dtype) {
  if (!check_axis_or_flatten(&axis, &x) ||
      !check_dtype(&dtype, promote_for_total(x->dtype), KINDS_ALL))
    return NULL;
  lt_tensor *totals = running(combine, converted(x, dtype), axis);
  if (!include_initial) return totals;
  return joined(edge_like(x, axis, literal(combine == PRIM_MULTIPLY), dtype), totals, axis);
}

static lt_tensor *running_extreme(Prim combine, lt_tensor *x, int64_t axis) {
  if (!check_kind(x->dtype, KINDS_ORDERED) || !check_axis_or_flatten(&axis, &x)) return NULL;
  return running(combine, x, axis);
}

lt_tensor *lt_cumulative_sum(lt_tensor *x, int64_t axis, bool include_initial, lt_dtype dtype) {
  TRACK_OP(cumulative_sum, x);
  return op_return(running_total(PRIM_ADD, x, axis, include_initial, dtype));
}

lt_tensor *lt_cumulative_prod(lt_tensor *x, int64_t axis, bool include_initial, lt_dtype dtype) {
  TRACK_OP(cumulative_prod, x);
  return op_return(running_total(PRIM_MULTIPLY, x, axis, include_initial, dtype));
}

lt_tensor *lt_cumulative_max(lt_tensor *x, int64_t axis) {
  TRACK_OP(cumulative_max, x);
  return op_return(running_extreme(PRIM_MAXIMUM, x, axis));
}

lt_tensor *lt_cumulative_min(lt_tensor *x, int64_t axis) {
  TRACK_OP(cumulative_min, x);
  return op_return(running_extreme(PRIM_MINIMUM, x, axis));
}

/* As in NumPy, a 0-d end stands for a whole edge. */
static lt_tensor *end_of(lt_tensor *x, int64_t axis, lt_tensor *end) {
  if (!x || end->layout.rank > 0) return end;
  lt_dtype dtype = promote_pair(x, end, KINDS_ALL);
  return dtype ? edge_like(x, axis, end, dtype) : NULL;
}

lt_tensor *lt_diff(lt_tensor *x, int64_t axis, int64_t order, lt_tensor *prepend,
                   lt_tensor *append) {
  TRACK_OP(diff, x);
  if (!op_accept_optional(prepend) || !op_accept_optional(append) || !check_axis(&axis, x))
    return NULL;
  if (order < 0 || order > MAX_DIFFERENCE_ORDER)
    return op_fail(order < 0 ? LT_ERROR_ARGUMENT : LT_ERROR_LIMIT,
                   "the order is %" PRId64 ", and should be 0 to %d", order, MAX_DIFFERENCE_ORDER);
  if (prepend) x = joined(end_of(x, axis, prepend), x, axis);
  if (append) x = joined(x, end_of(x, axis, append), axis);
  if (!x) return NULL;
  lt_dtype dtype = x->dtype;
  if (order > 1) x = widened(x, dtype);
  for (; x && order > 0; order--) {
    lt_tensor *later = lt_slice(x, axis, 1, INT64_MAX, 1), *earlier = lt_slice(x, axis, 0, -1, 1);
    x = x->dtype == LT_BOOL ? lt_not_equal(later, earlier) : lt_subtract(later, earlier);
  }
  return op_return(converted(x, dtype));
}
