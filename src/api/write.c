/* The copy that every _out and _inplace wrapper ends with. */
#include "graph/access.h"
#include "graph/capture.h"
#include "ops/op.h"

/* Signed and unsigned integers are of one kind here, as in PyTorch. */
static unsigned kind_level(lt_dtype dtype) {
  return dtype_is(dtype, KIND_INTEGER) ? KIND_SIGNED : dtype_table[dtype].kind;
}

/* As in PyTorch, the storage shrinks only if no view needs it. */
static Node *resized_value(lt_tensor *dst, Node *values) {
  Node *old = dst->storage->node;
  if (!values || values->size >= old->size || references_count(&dst->storage->references) == 1)
    return values;
  Layout front = layout_dense(values->extents, values->rank);
  return build_update(node_retain(old), &front, values);
}

static lt_status resize(lt_tensor *src, lt_tensor *dst) {
  const Layout *layout = &src->layout;
  const Thread *thread = thread_current;
  if (dst->is_view)
    return error_set(LT_ERROR_SHAPE, "cannot resize a view from %s to %s", SHAPE_OF(dst),
                     SHAPE_OF(src));
  if (thread->capture && !capture_is_local(thread->capture, dst->storage))
    return error_set(LT_ERROR_STATE,
                     "a program cannot resize a tensor from outside it, from %s to %s",
                     SHAPE_OF(dst), SHAPE_OF(src));
  if (shape_check(layout->shape, (size_t)layout->rank, dst->dtype) != LT_OK) return error_status();
  Node *values = access_read_as(src, dst->dtype, layout->shape, layout->rank, dst->device);
  if (access_store(dst, resized_value(dst, values)) != LT_OK) return error_status();
  dst->storage->resizes++;
  tensor_set_dense_shape(dst, layout->shape, layout->rank);
  return LT_OK;
}

lt_status lt_copy_from_and_resize(lt_tensor *src, lt_tensor *dst) {
  TRACK_OP_STATUS(copy_from_and_resize, src, dst);
  if (kind_level(src->dtype) > kind_level(dst->dtype))
    return error_set(LT_ERROR_DTYPE, "cannot write %s to a tensor of %s", dtype_name(src->dtype),
                     dtype_name(dst->dtype));
  bool fits = shape_equal(src->layout.shape, src->layout.rank, dst->layout.shape, dst->layout.rank);
  return op_return_status(fits || tensor_is_weak(dst) ? record_write(dst, src) : resize(src, dst));
}
