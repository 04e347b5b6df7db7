/* The most extreme elements along an axis, by sorting only those that may be among them. */
#include "ops/reduction.h"
#include "ops/view.h"

#include <inttypes.h>

enum {
  /* A shorter group costs more to reduce than it saves in sorting. */
  SHORTEST_GROUP = 16,
  /* Narrowing pays once it leaves at most one element in this many. */
  LEAST_NARROWING = 3,
};

/* The element of each group that a sort would put first. NaN is the greatest. */
static lt_tensor *leaders(lt_tensor *groups, bool largest) {
  if (!groups) return NULL;
  unsigned within = axes_range(groups->layout.rank - 1, 1);
  if (largest || !dtype_is(groups->dtype, KIND_FLOAT))
    return reduction_extreme(largest ? PRIM_MAXIMUM : PRIM_MINIMUM, groups, within, false);
  lt_tensor *is_nan = lt_isnan(groups), *numbers = lt_where(is_nan, literal(INFINITY), groups);
  return lt_where(reduction_extreme(PRIM_MINIMUM, is_nan, within, false), literal(NAN),
                  reduction_extreme(PRIM_MINIMUM, numbers, within, false));
}

/* About as many groups as there are elements in k of them, or 0 if that would not pay. */
static int64_t group_length(const lt_tensor *x, int64_t k) {
  int64_t extent = x->layout.shape[x->layout.rank - 1], length = SHORTEST_GROUP;
  if (x->size == 0 || k == 0 || x->layout.rank == LT_MAX_RANK) return 0;
  while (2 * length <= extent / k / length)
    length *= 2;
  return (k + 1) * length <= extent / LEAST_NARROWING ? length : 0;
}

static lt_tensor *best_positions(lt_tensor *x, int64_t k, bool largest) {
  return x ? view_range(lt_argsort(x, -1, largest), x->layout.rank - 1, 0, k) : NULL;
}

/* The best k elements lie in the k groups with the best leaders, or after the last group. These
 * are their positions, in order, so that equal elements keep theirs. */
static lt_tensor *candidate_positions(lt_tensor *x, int64_t k, int64_t length, bool largest) {
  int last = x->layout.rank - 1;
  int64_t extent = x->layout.shape[last], count = (extent - 1) / length;
  lt_tensor *groups = view_split_axis(view_range(x, last, 0, count * length), last, count, length);
  lt_tensor *chosen = lt_sort(best_positions(leaders(groups, largest), k, largest), last, false);
  lt_tensor *starts = view_insert_axis(lt_multiply(chosen, given_int(length)), -1);

  Layout grouped = x->layout, rest = x->layout;
  grouped.shape[last] = k * length;
  rest.shape[last] = extent - count * length;
  lt_tensor *parts[] = {
      record_reshape(lt_add(starts, positions(length, 0)), grouped.shape, grouped.rank),
      record_broadcast(lt_add(positions(rest.shape[last], 0), given_int(count * length)),
                       rest.shape, rest.rank)};
  return lt_concat(parts, COUNT_OF(parts), last);
}

static lt_tensor *select_along_last_axis(lt_tensor *x, int64_t k, bool largest) {
  int64_t length = x ? group_length(x, k) : 0;
  if (!length) return best_positions(x, k, largest);
  lt_tensor *candidates = candidate_positions(x, k, length, largest);
  return lt_gather(candidates, best_positions(lt_gather(x, candidates, -1), k, largest), -1);
}

lt_status lt_topk(lt_tensor *x, int64_t k, int64_t axis, bool largest, lt_tensor **values,
                  lt_tensor **indices) {
  TRACK_OP_STATUS(topk, x);
  if (!check_results(values, 1, 1) || !check_results(indices, 1, 1) || !check_axis(&axis, x) ||
      !check_kind(x->dtype, KINDS_ORDERED))
    return error_status();
  if (k < 0 || k > x->layout.shape[axis])
    return error_set(LT_ERROR_ARGUMENT, "cannot take %" PRId64 " along axis %d of %s", k, (int)axis,
                     SHAPE_OF(x));
  int64_t last = -1;
  lt_tensor *best = select_along_last_axis(lt_moveaxis(x, &axis, 1, &last, 1), k, largest);
  best = lt_moveaxis(best, &last, 1, &axis, 1);
  lt_tensor *results[] = {lt_gather(x, best, axis), best};
  return op_return_each(results, values, indices);
}
