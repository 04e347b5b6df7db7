/* Ops that lay tensors, or copies of one, side by side. */
#include "ops/selection.h"
#include "ops/view.h"
#include "support/integers.h"

#include <inttypes.h>
#include <string.h>

/* The dtype of the joined tensors. */
static lt_dtype check_pieces(lt_tensor *const *tensors, size_t count) {
  if (!op_accept_list(tensors, count) || !REQUIRE(count > 0, LT_ERROR_ARGUMENT, "needs a tensor"))
    return LT_DTYPE_DEFAULT;
  return promote_list(tensors, count, KINDS_ALL);
}

/* Adds a piece to the shape of the joined tensor. */
static bool extend(Layout *whole, const lt_tensor *first, const lt_tensor *piece, int64_t axis) {
  Layout expected = first->layout;
  if (piece->layout.rank == expected.rank) expected.shape[axis] = piece->layout.shape[axis];
  if (!REQUIRE(shape_equal(expected.shape, expected.rank, piece->layout.shape, piece->layout.rank),
               LT_ERROR_SHAPE, "cannot join %s with %s along axis %d", SHAPE_OF(first),
               SHAPE_OF(piece), (int)axis))
    return false;
  whole->shape[axis] += piece->layout.shape[axis];
  return shape_check(whole->shape, whole->rank, piece->dtype) == LT_OK;
}

enum { MOST_INTERLEAVED = 4 };

/* Whether its elements lie side by side along an axis before this one. */
static bool is_transposed(const lt_tensor *x, int64_t axis) {
  for (int64_t before = 0; before < axis; before++)
    if (x->layout.shape[before] > 1 && x->layout.strides[before] == 1)
      return x->layout.strides[axis] > MOST_INTERLEAVED;
  return false;
}

/* A few columns are best joined in one pass, since a write of each would be a scatter. That pass
 * would have to gather a transposed one. */
static bool should_interleave(lt_tensor *const *pieces, size_t count, const Layout *whole,
                              int64_t axis, lt_dtype dtype) {
  bool suits = axis > 0 && axis == whole->rank - 1 && count > 1 && count <= MOST_INTERLEAVED &&
               !dtype_is(dtype, KIND_COMPLEX);
  for (size_t i = 0; suits && i < count; i++)
    suits = !is_transposed(pieces[i], axis - 1);
  return suits;
}

/* Each has a last axis of extent 1. */
static lt_tensor *interleaved(lt_tensor *const *columns, size_t count, lt_dtype dtype) {
  lt_tensor *position = positions((int64_t)count, 0), *result = converted(columns[0], dtype);
  for (size_t i = 1; i < count; i++)
    result = lt_where(lt_equal(position, literal((double)i)), converted(columns[i], dtype), result);
  return result;
}

/* Whether `next` shows what follows `piece` along an axis, as the next part of a split does. */
static bool continues(const lt_tensor *piece, const lt_tensor *next, int64_t axis) {
  const Layout *a = &piece->layout, *b = &next->layout;
  return piece->size && next->size && piece->storage == next->storage &&
         piece->dtype == next->dtype &&
         !memcmp(a->strides, b->strides, a->rank * sizeof *a->strides) &&
         b->offset == a->offset + a->shape[axis] * a->strides[axis];
}

/* Takes the next piece with those that continue it, so that their kernel can store them at once. */
static lt_tensor *take_run(lt_tensor *const *pieces, size_t count, size_t *next, int64_t axis) {
  lt_tensor *run = pieces[(*next)++];
  while (run && *next < count && continues(run, pieces[*next], axis)) {
    Layout longer = run->layout;
    longer.shape[axis] += pieces[(*next)++]->layout.shape[axis];
    run = record_view(run, &longer);
  }
  return run;
}

lt_tensor *lt_concat(lt_tensor *const *tensors, size_t count, int64_t axis) {
  TRACK_OP(concat);
  lt_dtype dtype = check_pieces(tensors, count);
  if (!dtype) return NULL;
  bool flattens = axis == LT_AXIS_NONE;
  lt_tensor *first = tensors[0];
  if (!check_axis_or_flatten(&axis, &first)) return NULL;
  Layout whole = first->layout;
  bool has_only_columns = whole.shape[axis] == 1;
  for (size_t i = 1; i < count; i++) {
    lt_tensor *piece = flattens ? view_flatten(tensors[i]) : tensors[i];
    if (!piece || !extend(&whole, first, piece, axis)) return NULL;
    has_only_columns &= piece->layout.shape[axis] == 1;
  }
  if (has_only_columns && should_interleave(tensors, count, &whole, axis, dtype))
    return op_return(interleaved(tensors, count, dtype));
  lt_tensor *result = record_empty(dtype, whole.shape, whole.rank);
  int64_t start = 0;
  for (size_t i = 0; i < count;) {
    lt_tensor *piece = flattens ? view_flatten(tensors[i++]) : take_run(tensors, count, &i, axis);
    if (!piece || record_write(view_range(result, axis, start, piece->layout.shape[axis]), piece))
      return NULL;
    start += piece->layout.shape[axis];
  }
  return op_return(result);
}

lt_tensor *lt_stack(lt_tensor *const *tensors, size_t count, int64_t axis) {
  TRACK_OP(stack);
  lt_dtype dtype = check_pieces(tensors, count);
  if (!dtype) return NULL;
  const Layout *first = &tensors[0]->layout;
  lt_tensor *layer = view_insert_axis(tensors[0], axis);
  if (!layer || !check_axis(&axis, layer)) return NULL;
  Layout whole = layer->layout;
  whole.shape[axis] = (int64_t)count;
  for (size_t i = 1; i < count; i++)
    if (!shape_equal(first->shape, first->rank, tensors[i]->layout.shape, tensors[i]->layout.rank))
      return op_fail(LT_ERROR_SHAPE, "cannot stack %s with %s", SHAPE_OF(tensors[0]),
                     SHAPE_OF(tensors[i]));
  if (should_interleave(tensors, count, &whole, axis, dtype)) {
    lt_tensor *columns[MOST_INTERLEAVED];
    for (size_t i = 0; i < count; i++)
      columns[i] = view_insert_axis(tensors[i], axis);
    return op_return(interleaved(columns, count, dtype));
  }
  lt_tensor *result = lt_empty(whole.shape, whole.rank, dtype, NULL);
  for (size_t i = 0; i < count; i++)
    if (record_write(lt_select(result, axis, (int64_t)i), tensors[i])) return NULL;
  return op_return(result);
}

static lt_tensor *rotated(lt_tensor *x, int64_t axis, int64_t shift) {
  if (!x || x->size == 0) return x;
  int64_t extent = x->layout.shape[axis], tail = (shift % extent + extent) % extent;
  lt_tensor *pieces[] = {view_range(x, axis, extent - tail, tail),
                         view_range(x, axis, 0, extent - tail)};
  return lt_concat(pieces, 2, axis);
}

lt_tensor *lt_roll(lt_tensor *x, const int64_t *shifts, size_t shifts_count, const int64_t *axes,
                   size_t axes_count) {
  TRACK_OP(roll, x);
  if (!check_list("shifts", shifts, shifts_count, LT_MAX_RANK) ||
      !check_list("axes", axes, axes_count, LT_MAX_RANK))
    return NULL;
  if (shifts_count != 1 && (!axes || shifts_count != axes_count))
    return op_fail(LT_ERROR_ARGUMENT, "%zu shifts do not fit %zu axes", shifts_count, axes_count);
  const lt_tensor *original = x;
  const Layout *layout = &x->layout;
  if (!axes)
    x = record_reshape(rotated(view_flatten(x), 0, shifts[0]), layout->shape, layout->rank);
  for (size_t i = 0; axes && i < axes_count; i++) {
    int64_t axis = axes[i];
    if (!check_axis(&axis, original)) return NULL;
    x = rotated(x, axis, shifts[shifts_count == 1 ? 0 : i]);
  }
  return op_return(detached(x));
}

/* Makes an axis `times` as long, by repeating each position or else the whole of it. */
static lt_tensor *stretched(lt_tensor *x, int axis, int64_t times, bool each_position) {
  if (!x || times == 1) return x;
  if (times < 0) return op_fail(LT_ERROR_ARGUMENT, "cannot repeat %" PRId64 " times", times);
  Layout result = x->layout;
  if (!check_product(result.shape[axis], times, &result.shape[axis]) ||
      shape_check(result.shape, result.rank, x->dtype))
    return NULL;
  if (x->size == 0) return record_empty(x->dtype, result.shape, result.rank);
  int64_t runs = shape_size(x->layout.shape, axis + each_position);
  lt_tensor *source = record_reshape(x, (int64_t[]){runs, 1, x->size / runs}, 3);
  lt_tensor *copies = record_broadcast(source, (int64_t[]){runs, times, x->size / runs}, 3);
  return record_reshape(copies, result.shape, result.rank);
}

lt_tensor *lt_tile(lt_tensor *x, const int64_t *repetitions, size_t repetitions_count) {
  TRACK_OP(tile, x);
  if (!check_result_rank(repetitions_count) ||
      !check_list("repetitions", repetitions, repetitions_count, LT_MAX_RANK))
    return NULL;
  int count = (int)repetitions_count, rank = (int)max_i64(x->layout.rank, count);
  for (int missing = rank - x->layout.rank; missing > 0; missing--)
    x = view_insert_axis(x, 0);
  for (int i = count - 1; i >= 0; i--)
    x = stretched(x, rank - count + i, repetitions[i], false);
  return op_return(detached(x));
}

/* For each position of the result, the position that it repeats. */
static lt_tensor *repeated_positions(lt_tensor *repeats, int64_t extent) {
  repeats = record_broadcast(converted(repeats, LT_INT64), &extent, 1);
  if (!repeats || extent == 0) return repeats;
  lt_tensor *ends = lt_cumulative_sum(repeats, 0, false, LT_INT64);
  lt_tensor *summary[] = {lt_min(repeats, NULL, 0, false), lt_min(ends, NULL, 0, false),
                          lt_select(ends, 0, -1)};
  struct {
    int64_t fewest, lowest_end, total;
  } read;
  lt_tensor *stacked = lt_stack(summary, COUNT_OF(summary), 0);
  if (!stacked || op_read(stacked, &read)) return NULL;
  if (read.fewest < 0)
    return op_fail(LT_ERROR_ARGUMENT, "cannot repeat %" PRId64 " times", read.fewest);
  if (read.lowest_end < 0) return op_fail(LT_ERROR_LIMIT, "the sum of the repeats overflows");
  /* A place repeats the position that is the number of runs that have ended by then. */
  lt_tensor *ended =
      lt_zeros((int64_t[]){min_i64(read.total, INT64_MAX - 1) + 1}, 1, LT_INT64, NULL);
  ended = selection_write(ended, (Selection){{.rank = 1, .shape = {extent}}, ends}, literal(1),
                          PRIM_ADD);
  return lt_cumulative_sum(view_range(ended, 0, 0, read.total), 0, false, LT_INT64);
}

lt_tensor *lt_repeat(lt_tensor *x, lt_tensor *repeats, int64_t axis) {
  TRACK_OP(repeat, x, repeats);
  if (!check_kind(repeats->dtype, KIND_INTEGER) || !check_axis_or_flatten(&axis, &x)) return NULL;
  if (tensor_is_weak(repeats))
    return op_return(detached(stretched(x, (int)axis, repeats->scalar.integer, true)));
  return op_return(lt_take(x, repeated_positions(repeats, x->layout.shape[axis]), axis));
}
