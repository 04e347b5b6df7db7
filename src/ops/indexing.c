/* NumPy's subscripts: integers, slices, new axes, an ellipsis, integer tensors and masks. */
#include "ops/selection.h"
#include "ops/view.h"

/* Enough to take every axis away, and put as many new ones and an ellipsis in their place. */
enum { MAX_SUBSCRIPTS = 2 * LT_MAX_RANK + 1 };

/* A pass over the subscripts, which turns the axes of `source` into those of `picked.layout`. */
typedef struct Walk {
  Layout source;     /* the tensor's own, or its row-major order if a subscript is a tensor */
  int axis;          /* the next of `source` */
  int ellipsis_rank; /* the axes that no other subscript takes */
  bool has_tensors;
  SelectionUse use;
  Selection picked;
  /* The tensors broadcast to one block of axes. It takes the place of the tensors and integers if
   * they are one run of subscripts, and otherwise comes first. */
  int runs, block_place;
} Walk;

static bool is_mask(const lt_subscript *subscript) {
  return subscript->kind == LT_SUBSCRIPT_TENSOR && subscript->tensor->dtype == LT_BOOL;
}

static int axes_taken(const lt_subscript *subscript) {
  if (is_mask(subscript)) return subscript->tensor->layout.rank;
  return subscript->kind != LT_SUBSCRIPT_NEW_AXIS && subscript->kind != LT_SUBSCRIPT_ELLIPSIS;
}

static bool begin_walk(Walk *walk, lt_tensor *x, const lt_subscript *subscripts, size_t count) {
  if (!check_list("subscripts", subscripts, count, MAX_SUBSCRIPTS)) return false;
  int taken = 0, ellipses = 0;
  for (const lt_subscript *subscript = subscripts; count > 0; subscript++, count--) {
    if (!REQUIRE((unsigned)subscript->kind <= LT_SUBSCRIPT_ELLIPSIS, LT_ERROR_ARGUMENT,
                 "%d is not a kind of subscript", subscript->kind))
      return false;
    if (subscript->kind == LT_SUBSCRIPT_TENSOR) {
      if (!op_accept_list(&subscript->tensor, 1) ||
          !REQUIRE(dtype_is(subscript->tensor->dtype, KINDS_BITS), LT_ERROR_INDEX,
                   "cannot index with %s", dtype_name(subscript->tensor->dtype)))
        return false;
      walk->has_tensors = true;
    }
    taken += axes_taken(subscript);
    ellipses += subscript->kind == LT_SUBSCRIPT_ELLIPSIS;
  }
  walk->source = walk->has_tensors ? layout_dense(x->layout.shape, x->layout.rank) : x->layout;
  walk->ellipsis_rank = x->layout.rank - taken;
  return REQUIRE(ellipses <= 1, LT_ERROR_INDEX, "there can be only one ellipsis") &&
         REQUIRE(walk->ellipsis_rank >= 0, LT_ERROR_INDEX, "%d indices are too many for %s", taken,
                 SHAPE_OF(x));
}

static bool keep_axes(Walk *walk, int count) {
  for (; count > 0; count--, walk->axis++)
    if (!view_append_axis(&walk->picked.layout, walk->source.shape[walk->axis],
                          walk->source.strides[walk->axis]))
      return false;
  return true;
}

static bool add_offsets(Walk *walk, lt_tensor *offsets) {
  lt_tensor *earlier = walk->picked.offsets;
  if (!offsets) return false;
  if (earlier) {
    Layout both = earlier->layout;
    if (shape_broadcast(both.shape, &both.rank, offsets->layout.shape, offsets->layout.rank))
      return !error_set(LT_ERROR_INDEX, "the indices do not fit together: %s", error_message());
  }
  walk->picked.offsets = earlier ? selection_add_offsets(earlier, offsets, walk->use) : offsets;
  return walk->picked.offsets != NULL;
}

/* The standard lets any extent of a mask be 0. */
static bool check_mask(const lt_tensor *mask, const int64_t *shape) {
  int rank = mask->layout.rank;
  bool fits = true;
  for (int axis = 0; axis < rank; axis++)
    fits &= mask->layout.shape[axis] == shape[axis] || mask->layout.shape[axis] == 0;
  return REQUIRE(fits, LT_ERROR_INDEX, "a mask of %s does not fit axes of %s", SHAPE_OF(mask),
                 shape_text(shape, rank).text);
}

static bool take_mask(Walk *walk, lt_tensor *mask) {
  if (!check_mask(mask, walk->source.shape + walk->axis)) return false;
  walk->axis += mask->layout.rank;
  /* The source is row-major, so the mask's axes are one run with the stride of the last. */
  int64_t stride = mask->layout.rank ? walk->source.strides[walk->axis - 1] : 0;
  return add_offsets(walk, lt_multiply(selection_find_nonzero(mask), given_int(stride)));
}

static bool take_subscript(Walk *walk, const lt_subscript *subscript) {
  Layout *source = &walk->source;
  int axis = walk->axis;
  int64_t start = subscript->start;
  switch (subscript->kind) {
  case LT_SUBSCRIPT_NEW_AXIS: return view_append_axis(&walk->picked.layout, 1, 0);
  case LT_SUBSCRIPT_ELLIPSIS: return keep_axes(walk, walk->ellipsis_rank);
  case LT_SUBSCRIPT_SLICE:
    return view_slice_axis(source, axis, start, subscript->stop, subscript->step) &&
           keep_axes(walk, 1);
  case LT_SUBSCRIPT_INTEGER:
    if (!view_check_index(&start, source->shape[axis])) return false;
    view_narrow_axis(source, walk->axis++, start, 1, 1);
    return true;
  default:
    if (is_mask(subscript)) return take_mask(walk, subscript->tensor);
    walk->axis++;
    return add_offsets(walk, selection_offsets(subscript->tensor, source->shape[axis],
                                               source->strides[axis], walk->use));
  }
}

static bool insert_block(Walk *walk) {
  const Layout rest = walk->picked.layout, *block = &walk->picked.offsets->layout;
  if (!check_result_rank((size_t)rest.rank + block->rank)) return false;
  int first = walk->runs == 1 ? walk->block_place : 0, places[LT_MAX_RANK];
  Layout *layout = &walk->picked.layout;
  layout->rank = first;
  for (int axis = 0; axis < block->rank; axis++) {
    places[axis] = layout->rank;
    view_append_axis(layout, block->shape[axis], 0);
  }
  for (int axis = first; axis < rest.rank; axis++)
    view_append_axis(layout, rest.shape[axis], rest.strides[axis]);
  walk->picked.offsets = view_place(walk->picked.offsets, places, layout->rank);
  return walk->picked.offsets != NULL;
}

/* Leaves in `walk->picked` a selection if a subscript is a tensor, and else the layout of a view.
 */
static bool finish_walk(Walk *walk, const lt_subscript *subscripts, size_t count) {
  bool was_in_run = false;
  for (size_t i = 0; i < count; i++) {
    lt_subscript_kind kind = subscripts[i].kind;
    bool is_in_run = kind == LT_SUBSCRIPT_TENSOR || kind == LT_SUBSCRIPT_INTEGER;
    if (is_in_run && !was_in_run) {
      walk->runs++;
      walk->block_place = walk->picked.layout.rank;
    }
    was_in_run = is_in_run;
    if (!take_subscript(walk, &subscripts[i])) return false;
  }
  walk->picked.layout.offset = walk->source.offset;
  return keep_axes(walk, walk->source.rank - walk->axis) &&
         (!walk->picked.offsets || insert_block(walk));
}

lt_tensor *lt_index(lt_tensor *x, const lt_subscript *subscripts, size_t count) {
  TRACK_OP(index, x);
  Walk walk = {0};
  if (!begin_walk(&walk, x, subscripts, count) || !finish_walk(&walk, subscripts, count))
    return NULL;
  if (walk.has_tensors) return op_return(selection_read(x, walk.picked));
  return op_return(record_view(x, &walk.picked.layout));
}

/* NumPy lets values have more axes than their target, if the first ones are of extent 1. */
static lt_tensor *without_spare_axes(lt_tensor *values, int rank) {
  int spare = 0;
  while (spare < values->layout.rank - rank && values->layout.shape[spare] == 1)
    spare++;
  return spare ? view_drop_axes(values, axes_range(0, spare)) : values;
}

/* One value under one mask needs no count of the mask, and so no sync. */
static lt_tensor *masked_fill(lt_tensor *x, lt_tensor *mask, lt_tensor *value, bool accumulate) {
  if (!check_mask(mask, x->layout.shape)) return NULL;
  for (int missing = x->layout.rank - mask->layout.rank; missing > 0; missing--)
    mask = view_insert_axis(mask, -1);
  value = converted(without_spare_axes(value, 0), x->dtype);
  return lt_where(mask, accumulate ? lt_add(x, value) : value, x);
}

static lt_status write_at(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                          lt_tensor *values, bool accumulate) {
  Walk walk = {.use = FOR_WRITING};
  if (!x || !begin_walk(&walk, x, subscripts, count)) return error_status();
  if (count == 1 && is_mask(subscripts) && subscripts->tensor->size > 0 && values->size == 1)
    return record_write(x, masked_fill(x, subscripts->tensor, values, accumulate));
  if (!finish_walk(&walk, subscripts, count)) return error_status();
  values = without_spare_axes(values, walk.picked.layout.rank);
  if (walk.has_tensors)
    return record_write(
        x, selection_write(x, walk.picked, values, accumulate ? PRIM_ADD : COMBINE_REPLACE));
  lt_tensor *target = record_view(x, &walk.picked.layout);
  return record_write(target, accumulate ? lt_add(target, converted(values, x->dtype)) : values);
}

lt_status lt_index_assign(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                          lt_tensor *values) {
  TRACK_OP_STATUS(index_assign, x, values);
  if (tensor_is_weak(x)) return error_set(LT_ERROR_ARGUMENT, "cannot write to a weak scalar");
  return op_return_status(write_at(x, subscripts, count, values, false));
}

lt_tensor *lt_index_put(lt_tensor *x, const lt_subscript *subscripts, size_t count,
                        lt_tensor *values, bool accumulate) {
  TRACK_OP(index_put, x, values);
  lt_tensor *result = detached(x);
  return write_at(result, subscripts, count, values, accumulate) ? NULL : op_return(result);
}
