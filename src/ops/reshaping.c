/* Views that rearrange, add or remove axes. */
#include "ops/view.h"

/* Replaces an extent of -1 by what the others leave of the size of `x`. */
static bool infer_shape(const lt_tensor *x, const int64_t *shape, size_t rank, int64_t *inferred) {
  if (!check_result_rank(rank) || !check_list("shape", shape, rank, LT_MAX_RANK)) return false;
  int unknown = -1;
  for (int axis = 0; axis < (int)rank; axis++) {
    if (shape[axis] == -1 && unknown < 0) unknown = axis;
    inferred[axis] = axis == unknown ? 1 : shape[axis];
  }
  if (shape_check(inferred, rank, x->dtype)) return false;
  int64_t known = shape_size(inferred, (int)rank);
  if (!REQUIRE(unknown < 0 ? known == x->size : known > 0 && x->size % known == 0, LT_ERROR_SHAPE,
               "cannot reshape %s to %s", SHAPE_OF(x), shape_text(shape, (int)rank).text))
    return false;
  if (unknown >= 0) inferred[unknown] = x->size / known;
  return true;
}

lt_tensor *lt_reshape(lt_tensor *x, const int64_t *shape, size_t rank) {
  TRACK_OP(reshape, x);
  int64_t inferred[LT_MAX_RANK];
  if (!infer_shape(x, shape, rank, inferred)) return NULL;
  return op_return(record_reshape(x, inferred, (int)rank));
}

lt_tensor *lt_view(lt_tensor *x, const int64_t *shape, size_t rank) {
  TRACK_OP(view, x);
  lt_tensor *result = lt_reshape(x, shape, rank);
  if (result && x->size > 1 && result->storage != x->storage)
    return op_fail(LT_ERROR_SHAPE, "%s with strides %s cannot become %s without a copy",
                   SHAPE_OF(x), shape_text(x->layout.strides, x->layout.rank).text,
                   SHAPE_OF(result));
  return op_return(result);
}

lt_tensor *lt_permute_dims(lt_tensor *x, const int64_t *axes, size_t axes_count) {
  TRACK_OP(permute_dims, x);
  Axes order;
  if (!check_axes(axes, axes_count, x, &order)) return NULL;
  if (axes_count != (size_t)x->layout.rank)
    return op_fail(LT_ERROR_ARGUMENT, "%zu axes cannot permute %s", axes_count, SHAPE_OF(x));
  int places[LT_MAX_RANK];
  for (int i = 0; i < order.count; i++)
    places[order.list[i]] = i;
  return op_return(view_place(x, places, order.count));
}

lt_tensor *lt_swapaxes(lt_tensor *x, int64_t first, int64_t second) {
  TRACK_OP(swapaxes, x);
  int rank = x->layout.rank, places[LT_MAX_RANK];
  if (!check_axis(&first, x) || !check_axis(&second, x)) return NULL;
  for (int axis = 0; axis < rank; axis++)
    places[axis] = axis;
  places[first] = (int)second;
  places[second] = (int)first;
  return op_return(view_place(x, places, rank));
}

lt_tensor *lt_matrix_transpose(lt_tensor *x) {
  TRACK_OP(matrix_transpose, x);
  return check_min_rank(x, 2) ? op_return(lt_swapaxes(x, -2, -1)) : NULL;
}

lt_tensor *lt_moveaxis(lt_tensor *x, const int64_t *source, size_t source_count,
                       const int64_t *destination, size_t destination_count) {
  TRACK_OP(moveaxis, x);
  int rank = x->layout.rank, places[LT_MAX_RANK];
  Axes from, to;
  if (!check_axes(source, source_count, x, &from) ||
      !check_axes(destination, destination_count, x, &to))
    return NULL;
  if (from.count != to.count)
    return op_fail(LT_ERROR_ARGUMENT, "cannot move %d axes to %d places", from.count, to.count);
  for (int axis = 0, place = 0; axis < rank; axis++) {
    if (axes_have(from.mask, axis)) continue;
    while (axes_have(to.mask, place))
      place++;
    places[axis] = place++;
  }
  for (int i = 0; i < from.count; i++)
    places[from.list[i]] = to.list[i];
  return op_return(view_place(x, places, rank));
}

lt_tensor *lt_broadcast_to(lt_tensor *x, const int64_t *shape, size_t rank) {
  TRACK_OP(broadcast_to, x);
  if (shape_check(shape, rank, x->dtype)) return NULL;
  return op_return(record_broadcast(x, shape, (int)rank));
}

lt_status lt_broadcast_arrays(lt_tensor *const *tensors, size_t count, lt_tensor **results,
                              size_t results_count) {
  TRACK_OP_STATUS(broadcast_arrays);
  if (!check_results(results, results_count, count) || !op_accept_list(tensors, count))
    return error_status();
  Layout common = {0};
  for (size_t i = 0; i < count; i++)
    if (shape_broadcast(common.shape, &common.rank, tensors[i]->layout.shape,
                        tensors[i]->layout.rank))
      return error_status();
  for (size_t i = 0; i < count; i++)
    results[i] = record_broadcast(tensors[i], common.shape, common.rank);
  return op_return_many(results, count);
}

lt_tensor *lt_expand_dims(lt_tensor *x, const int64_t *axes, size_t axes_count) {
  TRACK_OP(expand_dims, x);
  Axes added = {0};
  if (axes_count > 0 && !check_new_axes(axes, axes_count, x, &added)) return NULL;
  int rank = x->layout.rank + added.count, places[LT_MAX_RANK];
  for (int place = 0, axis = 0; place < rank; place++)
    if (!axes_have(added.mask, place)) places[axis++] = place;
  return op_return(view_place(x, places, rank));
}

lt_tensor *lt_squeeze(lt_tensor *x, const int64_t *axes, size_t axes_count) {
  TRACK_OP(squeeze, x);
  Axes dropped;
  if (!check_axes(axes, axes_count, x, &dropped)) return NULL;
  for (int i = 0; i < dropped.count; i++) {
    int axis = dropped.list[i];
    if (x->layout.shape[axis] == 1) continue;
    if (axes) return op_fail(LT_ERROR_SHAPE, "axis %d of %s is not of extent 1", axis, SHAPE_OF(x));
    dropped.mask &= ~(1U << axis);
  }
  return op_return(view_drop_axes(x, dropped.mask));
}
