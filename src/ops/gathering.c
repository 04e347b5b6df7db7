/* Gathers and scatters along one axis. */
#include "ops/selection.h"
#include "ops/view.h"

lt_tensor *lt_take(lt_tensor *x, lt_tensor *indices, int64_t axis) {
  TRACK_OP(take, x, indices);
  if (!check_axis_or_flatten(&axis, &x) ||
      !check_result_rank((size_t)x->layout.rank - 1 + indices->layout.rank))
    return NULL;
  Layout dense = layout_dense(x->layout.shape, x->layout.rank), picked = {0};
  int places[LT_MAX_RANK];
  for (int source = 0; source < dense.rank; source++) {
    if (source != axis) view_append_axis(&picked, dense.shape[source], dense.strides[source]);
    for (int i = 0; source == axis && i < indices->layout.rank; i++) {
      places[i] = picked.rank;
      view_append_axis(&picked, indices->layout.shape[i], 0);
    }
  }
  lt_tensor *offsets =
      selection_offsets(indices, dense.shape[axis], dense.strides[axis], FOR_READING);
  return op_return(
      selection_read(x, (Selection){picked, view_place(offsets, places, picked.rank)}));
}

lt_tensor *lt_embedding(lt_tensor *weight, lt_tensor *indices) {
  TRACK_OP(embedding, weight, indices);
  if (weight->layout.rank != 2)
    return op_fail(LT_ERROR_SHAPE, "the weight is %s, and should be a matrix", SHAPE_OF(weight));
  return op_return(lt_take(weight, indices, 0));
}

/* What `indices` pick along an axis. On the others they either broadcast with `x`, or cover its
 * first positions. */
static Selection along_axis(lt_tensor *x, lt_tensor *indices, int64_t axis, bool broadcasts,
                            SelectionUse use) {
  Selection selection = {layout_dense(x->layout.shape, x->layout.rank)};
  Layout *layout = &selection.layout;
  if (!check_axis(&axis, x)) return selection;
  int64_t stride = layout->strides[axis];
  bool fits = indices->layout.rank == layout->rank;
  for (int i = 0; fits && i < layout->rank; i++) {
    int64_t extent = indices->layout.shape[i];
    if (i == axis || (broadcasts && layout->shape[i] == 1))
      layout->strides[i] = 0;
    else if (broadcasts && extent == 1)
      continue;
    else
      fits = broadcasts ? extent == layout->shape[i] : extent <= layout->shape[i];
    layout->shape[i] = extent;
  }
  if (REQUIRE(fits, LT_ERROR_SHAPE, "indices of %s do not fit %s along axis %d", SHAPE_OF(indices),
              SHAPE_OF(x), (int)axis))
    selection.offsets = selection_offsets(indices, x->layout.shape[axis], stride, use);
  return selection;
}

lt_tensor *lt_take_along_axis(lt_tensor *x, lt_tensor *indices, int64_t axis) {
  TRACK_OP(take_along_axis, x, indices);
  return op_return(selection_read(x, along_axis(x, indices, axis, true, FOR_READING)));
}

lt_tensor *lt_gather(lt_tensor *x, lt_tensor *indices, int64_t axis) {
  TRACK_OP(gather, x, indices);
  return op_return(selection_read(x, along_axis(x, indices, axis, false, FOR_READING)));
}

static lt_tensor *scatter(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                          unsigned combine) {
  /* As in PyTorch, there may be more values than indices. */
  for (int i = 0; values && values->layout.rank == indices->layout.rank && i < values->layout.rank;
       i++)
    if (values->layout.shape[i] > indices->layout.shape[i])
      values = view_range(values, i, 0, indices->layout.shape[i]);
  return selection_write(x, along_axis(x, indices, axis, false, FOR_WRITING), values, combine);
}

lt_tensor *lt_scatter(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis) {
  TRACK_OP(scatter, x, indices, values);
  return op_return(scatter(x, indices, values, axis, COMBINE_REPLACE));
}

lt_tensor *lt_scatter_add(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis) {
  TRACK_OP(scatter_add, x, indices, values);
  return op_return(scatter(x, indices, values, axis, PRIM_ADD));
}

lt_tensor *lt_scatter_reduce(lt_tensor *x, lt_tensor *indices, lt_tensor *values, int64_t axis,
                             lt_combine combine) {
  TRACK_OP(scatter_reduce, x, indices, values);
  static const Prim prims[] = {[LT_COMBINE_ADD] = PRIM_ADD,
                               [LT_COMBINE_MULTIPLY] = PRIM_MULTIPLY,
                               [LT_COMBINE_MAXIMUM] = PRIM_MAXIMUM,
                               [LT_COMBINE_MINIMUM] = PRIM_MINIMUM};
  if (!check_kind(x->dtype, KINDS_ORDERED)) return NULL;
  if ((unsigned)combine > LT_COMBINE_MINIMUM)
    return op_fail(LT_ERROR_ARGUMENT, "%d is not a way to combine", combine);
  return op_return(scatter(x, indices, values, axis, prims[combine]));
}
