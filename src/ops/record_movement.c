/* Views, writes and the other primitives that move elements, on handles. */
#include "ops/record.h"

#include "graph/access.h"
#include "graph/scope.h"
#include "ops/op.h"

#include <inttypes.h>

/* A weak scalar has no storage to view. */
static lt_tensor *stored(lt_tensor *x) {
  return x && tensor_is_weak(x) ? record_cast(x, x->dtype) : x;
}

static bool check_layout(const Layout *layout, lt_dtype dtype, int64_t size) {
  if (shape_check(layout->shape, (size_t)layout->rank, dtype) != LT_OK) return false;
  int64_t lowest, highest;
  if (shape_size(layout->shape, layout->rank) == 0 ||
      (layout_bounds(layout, &lowest, &highest) && lowest >= 0 && highest < size))
    return true;
  op_fail(LT_ERROR_INDEX,
          "shape %s with strides %s at offset %" PRId64 " reaches outside %" PRId64 " elements",
          shape_text(layout->shape, layout->rank).text,
          shape_text(layout->strides, layout->rank).text, layout->offset, size);
  return false;
}

/* A stride that is never stepped along could be anything, and overflow when it is next scaled. */
static void tame_unused_strides(lt_tensor *view) {
  Layout *layout = &view->layout;
  int64_t limit = tensor_storage_size(view);
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->strides[axis] > limit || layout->strides[axis] < -limit) layout->strides[axis] = 0;
  if (view->size == 0) tensor_set_dense_shape(view, layout->shape, layout->rank);
}

static lt_tensor *view_as(lt_tensor *x, lt_dtype dtype, const Layout *layout) {
  lt_tensor *view = tensor_create_view(x->storage, dtype, layout);
  if (view) tame_unused_strides(view);
  return scope_adopt(view);
}

lt_tensor *record_view(lt_tensor *x, const Layout *layout) {
  x = stored(x);
  if (!x || !check_layout(layout, x->dtype, tensor_storage_size(x))) return NULL;
  return view_as(x, x->dtype, layout);
}

lt_tensor *record_broadcast(lt_tensor *x, const int64_t *shape, int rank) {
  x = stored(x);
  if (!x || shape_check(shape, (size_t)rank, x->dtype) != LT_OK ||
      shape_check_broadcast(x->layout.shape, x->layout.rank, shape, rank) != LT_OK)
    return NULL;
  Layout stretched = layout_broadcast(&x->layout, shape, rank);
  return view_as(x, x->dtype, &stretched);
}

lt_tensor *record_reshape(lt_tensor *x, const int64_t *shape, int rank) {
  x = stored(x);
  if (!x || shape_check(shape, (size_t)rank, x->dtype) != LT_OK) return NULL;
  if (shape_size(shape, rank) != x->size)
    return op_fail(LT_ERROR_SHAPE, "cannot reshape %s to %s", SHAPE_OF(x),
                   shape_text(shape, rank).text);
  Layout layout = layout_dense(shape, rank);
  if (x->size == 0 || layout_is_contiguous(&x->layout))
    layout.offset = x->layout.offset;
  else if (!layout_compose(&x->layout, &layout, &layout))
    return scope_adopt(tensor_create(access_read(x, x->device), x->dtype, shape, rank));
  return view_as(x, x->dtype, &layout);
}

lt_tensor *record_as_real(lt_tensor *x) {
  x = stored(x);
  if (!x) return NULL;
  Layout layout = tensor_real_layout(x);
  return view_as(x, dtype_part(x->dtype), &layout);
}

static bool is_in_pairs(const Layout *layout) {
  bool is_even = layout->offset % 2 == 0 && layout->strides[layout->rank - 1] == 1;
  for (int axis = 0; axis < layout->rank - 1; axis++)
    is_even &= layout->shape[axis] == 1 || layout->strides[axis] % 2 == 0;
  return is_even;
}

lt_tensor *record_as_complex(lt_tensor *x) {
  if (!x) return NULL;
  if (x->dtype != LT_FLOAT32 && x->dtype != LT_FLOAT64)
    return op_fail(LT_ERROR_DTYPE, "%s cannot be the parts of a complex number",
                   dtype_name(x->dtype));
  if (x->layout.rank == 0 || x->layout.shape[x->layout.rank - 1] != 2)
    return op_fail(LT_ERROR_SHAPE, "the last extent of %s is not 2", SHAPE_OF(x));
  if (!is_in_pairs(&x->layout)) x = record_cast(x, x->dtype);
  if (!x) return NULL;
  Layout layout = x->layout;
  layout.rank--;
  layout.offset /= 2;
  for (int axis = 0; axis < layout.rank; axis++)
    layout.strides[axis] /= 2;
  return view_as(x, x->dtype == LT_FLOAT32 ? LT_COMPLEX64 : LT_COMPLEX128, &layout);
}

static Node *read_onto(lt_tensor *x, lt_dtype dtype, const Layout *layout) {
  if (!op_device() ||
      shape_check_broadcast(x->layout.shape, x->layout.rank, layout->shape, layout->rank) != LT_OK)
    return NULL;
  return access_read_as(x, dtype, layout->shape, layout->rank, op_device());
}

lt_status record_write(lt_tensor *target, lt_tensor *values) {
  if (!target || !values) return error_status();
  if (tensor_is_weak(target)) return error_set(LT_ERROR_ARGUMENT, "cannot write to a weak scalar");
  const Layout *layout = &target->layout;
  if (target->is_view && target->size && layout_may_overlap(layout))
    return error_set(LT_ERROR_ARGUMENT,
                     "cannot write to a view whose elements overlap: shape %s, strides %s",
                     SHAPE_OF(target), shape_text(layout->strides, layout->rank).text);
  return access_store(target, access_overwrite(target, read_onto(values, target->dtype, layout)));
}

lt_tensor *record_gather(lt_tensor *x, const Layout *layout, lt_tensor *offsets,
                         GatherFlags flags) {
  if (!x || !offsets || !check_layout(layout, x->dtype, x->size)) return NULL;
  Node *where = read_onto(offsets, LT_INT64, layout);
  if (!where) return NULL;
  return scope_adopt(
      tensor_from_node(build_gather(access_read_flat(x, op_device()), layout, where, flags)));
}

static lt_tensor *adopt_like(Node *node, const lt_tensor *base) {
  return scope_adopt(tensor_create(node, base->dtype, base->layout.shape, base->layout.rank));
}

lt_tensor *record_scatter(lt_tensor *base, const Layout *layout, lt_tensor *values,
                          lt_tensor *offsets, unsigned combine) {
  if (!base || !values || !offsets || !check_layout(layout, base->dtype, base->size)) return NULL;
  Node *written = read_onto(values, base->dtype, layout);
  if (!written) return NULL;
  Node *where = read_onto(offsets, LT_INT64, layout);
  return adopt_like(
      build_scatter(access_read_flat(base, op_device()), layout, written, where, combine), base);
}
