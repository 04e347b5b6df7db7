/* Ops whose shape depends on the data. Each syncs to read a count, and stays on the device. */
#include "ops/padding.h"
#include "ops/reduction.h"
#include "ops/selection.h"
#include "ops/view.h"

lt_tensor *lt_nonzero(lt_tensor *x) {
  TRACK_OP(nonzero, x);
  if (!check_min_rank(x, 1)) return NULL;
  lt_tensor *rest = selection_find_nonzero(x), *coordinates[LT_MAX_RANK];
  for (int axis = x->layout.rank - 1; axis > 0; axis--) {
    lt_tensor *extent = given_int(x->layout.shape[axis]);
    coordinates[axis] = lt_remainder(rest, extent);
    rest = lt_floor_divide(rest, extent);
  }
  coordinates[0] = rest;
  return op_return(lt_stack(coordinates, x->layout.rank, 0));
}

/* Complex numbers are ordered by their real parts, and then by their imaginary ones. */
static lt_tensor *sorting_order(lt_tensor *x) {
  if (!x || !dtype_is(x->dtype, KIND_COMPLEX)) return lt_argsort(x, 0, false);
  lt_tensor *by_imaginary = lt_argsort(lt_imag(x), 0, false);
  return lt_take(by_imaginary, lt_argsort(lt_take(lt_real(x), by_imaginary, 0), 0, false), 0);
}

typedef struct Unique {
  lt_tensor *values, *indices, *inverse, *counts;
} Unique;

/* Of integers that lie from `least` to least + span - 1, by a count for each of those. */
static Unique unique_by_counting(lt_tensor *x, lt_tensor *least, int64_t span) {
  lt_dtype counter = promote_for_count(x->size);
  lt_tensor *bins = lt_subtract(converted(x, LT_INT64), least), *flat = view_flatten(bins);
  lt_tensor *counts = lt_scatter_add(lt_zeros(&span, 1, counter, NULL), flat, literal(1), 0);
  lt_tensor *filled = selection_find_nonzero(counts);
  lt_tensor *ranks = lt_cumulative_sum(converted(counts, LT_BOOL), 0, false, counter);
  lt_tensor *firsts = lt_scatter_reduce(lt_full(&span, 1, given_int(x->size), counter, NULL), flat,
                                        positions(x->size, 0), 0, LT_COMBINE_MINIMUM);
  return (Unique){.values = converted(lt_add(filled, least), x->dtype),
                  .indices = converted(lt_take(firsts, filled, 0), LT_INT64),
                  .inverse = lt_subtract(converted(lt_take(ranks, bins, 0), LT_INT64), literal(1)),
                  .counts = converted(lt_take(counts, filled, 0), LT_INT64)};
}

static Unique unique_by_sorting(lt_tensor *x, bool needs_order) {
  lt_tensor *flat = view_flatten(converted(x, x->dtype)), *order = sorting_order(flat);
  /* A plain sort is faster, but would choose between 0 and -0. */
  bool is_plain = !needs_order && dtype_is(x->dtype, KIND_INTEGER);
  lt_tensor *sorted = is_plain ? lt_sort(flat, 0, false) : lt_take(flat, order, 0);
  lt_tensor *previous = lt_roll(sorted, (int64_t[]){1}, 1, NULL, 0);
  lt_tensor *starts_run =
      lt_logical_or(lt_equal(positions(x->size, 0), literal(0)), lt_not_equal(sorted, previous));
  lt_tensor *starts = selection_find_nonzero(starts_run);
  lt_tensor *runs = lt_subtract(lt_cumulative_sum(starts_run, 0, false, LT_INT64), literal(1));
  lt_tensor *inverse = lt_scatter(record_empty(LT_INT64, &x->size, 1), order, runs, 0);
  lt_tensor *bounds = padding_fill(starts, (int64_t[]){0, 1}, 1, given_int(x->size));
  return (Unique){.values = lt_take(sorted, starts, 0),
                  .indices = lt_take(order, starts, 0),
                  .inverse = record_reshape(inverse, x->layout.shape, x->layout.rank),
                  .counts = lt_diff(bounds, 0, 1, NULL, NULL)};
}

/* What the op does not return is never computed. */
static Unique find_unique(lt_tensor *x, bool needs_order) {
  enum { FEWEST_TO_COUNT = 1 << 12, MOST_BINS_PER_ELEMENT = 2 };
  if (x->size < FEWEST_TO_COUNT || !dtype_is(x->dtype, KIND_INTEGER))
    return unique_by_sorting(x, needs_order);
  unsigned axes = axes_range(0, x->layout.rank);
  lt_tensor *least = converted(reduction_extreme(PRIM_MINIMUM, x, axes, false), LT_INT64);
  lt_tensor *greatest = converted(reduction_extreme(PRIM_MAXIMUM, x, axes, false), LT_INT64);
  lt_tensor *difference = lt_subtract(greatest, least);
  uint64_t range = 0;
  if (!difference || op_read(difference, &range)) return (Unique){0};
  return range / MOST_BINS_PER_ELEMENT < (uint64_t)x->size
             ? unique_by_counting(x, least, (int64_t)range + 1)
             : unique_by_sorting(x, needs_order);
}

lt_tensor *lt_unique_values(lt_tensor *x) {
  TRACK_OP(unique_values, x);
  return op_return(find_unique(x, false).values);
}

lt_status lt_unique_counts(lt_tensor *x, lt_tensor **values, lt_tensor **counts) {
  TRACK_OP_STATUS(unique_counts, x);
  if (!check_results(values, 1, 1) || !check_results(counts, 1, 1)) return error_status();
  Unique unique = find_unique(x, false);
  lt_tensor *results[] = {unique.values, unique.counts};
  return op_return_each(results, values, counts);
}

lt_status lt_unique_inverse(lt_tensor *x, lt_tensor **values, lt_tensor **inverse) {
  TRACK_OP_STATUS(unique_inverse, x);
  if (!check_results(values, 1, 1) || !check_results(inverse, 1, 1)) return error_status();
  Unique unique = find_unique(x, true);
  lt_tensor *results[] = {unique.values, unique.inverse};
  return op_return_each(results, values, inverse);
}

lt_status lt_unique_all(lt_tensor *x, lt_tensor **values, lt_tensor **indices, lt_tensor **inverse,
                        lt_tensor **counts) {
  TRACK_OP_STATUS(unique_all, x);
  if (!check_results(values, 1, 1) || !check_results(indices, 1, 1) ||
      !check_results(inverse, 1, 1) || !check_results(counts, 1, 1))
    return error_status();
  Unique unique = find_unique(x, true);
  lt_tensor *results[] = {unique.values, unique.indices, unique.inverse, unique.counts};
  return op_return_each(results, values, indices, inverse, counts);
}
