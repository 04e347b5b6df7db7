/* Reading and writing a tensor. */
#include "graph/access.h"

#include "graph/capture.h"
#include "support/error.h"

#include <string.h>

static Node *stored_node(const lt_tensor *tensor) {
  Storage *storage = capture_redirect(thread_current, tensor->storage);
  return storage ? node_retain(storage->node) : NULL;
}

/* The dense layout of a shape with a last axis of 2 added. */
static Layout paired_layout(const int64_t *shape, int rank) {
  int64_t paired[LT_MAX_RANK];
  for (int axis = 0; axis < rank; axis++)
    paired[axis] = shape[axis];
  paired[rank] = 2;
  return layout_dense(paired, rank + 1);
}

/* Interleaves two nodes of the paired shape, taking each pair's first from `real`. */
static Node *interleave(Node *real, Node *imaginary, const Layout *paired, lt_device *device) {
  Layout part = *paired;
  memset(part.strides, 0, sizeof part.strides);
  part.strides[part.rank - 1] = 1;
  Node *is_imaginary = build_cast(build_iota(&part, device), LT_BOOL);
  lt_dtype dtype = real ? real->dtype : LT_FLOAT32;
  return build_elementwise(PRIM_WHERE, 0, dtype, is_imaginary, imaginary, real);
}

static Node *fill_real(Prim prim, const Scalar *value, lt_dtype dtype, const int64_t *shape,
                       int rank, lt_device *device) {
  uint64_t bits;
  if (scalar_to_bits(value, dtype, &bits) != LT_OK) return NULL;
  return build_source(prim, bits, dtype, shape, rank, device);
}

Node *access_fill(Prim prim, const Scalar *value, lt_dtype dtype, const int64_t *shape, int rank,
                  lt_device *device) {
  if (!dtype_is(dtype, KIND_COMPLEX)) return fill_real(prim, value, dtype, shape, rank, device);
  Layout paired = paired_layout(shape, rank);
  Scalar imaginary = scalar_float(value->imaginary);
  Node *real = fill_real(prim, value, dtype_part(dtype), paired.shape, paired.rank, device);
  if (prim == PRIM_EMPTY) return real;
  return interleave(
      real, fill_real(prim, &imaginary, dtype_part(dtype), paired.shape, paired.rank, device),
      &paired, device);
}

/* Casts before it broadcasts, so that the cast is done once for each element. */
static Node *read_layout(const lt_tensor *tensor, const Layout *layout, lt_dtype dtype,
                         const int64_t *shape, int rank) {
  if (dtype != dtype_part(tensor->dtype))
    return build_broadcast(build_cast(build_view(stored_node(tensor), layout), dtype), shape, rank);
  Layout stretched = layout_broadcast(layout, shape, rank);
  return build_view(stored_node(tensor), &stretched);
}

static Node *read_as_complex(const lt_tensor *tensor, lt_dtype part, const int64_t *shape,
                             int rank) {
  Layout paired = paired_layout(shape, rank), layout = tensor_real_layout(tensor);
  if (dtype_is(tensor->dtype, KIND_COMPLEX))
    return read_layout(tensor, &layout, part, paired.shape, paired.rank);
  layout.shape[layout.rank] = 1;
  layout.strides[layout.rank++] = 0;
  return interleave(read_layout(tensor, &layout, part, paired.shape, paired.rank),
                    build_source(PRIM_CONSTANT, 0, part, paired.shape, paired.rank, tensor->device),
                    &paired, tensor->device);
}

static Node *read_from_complex(const lt_tensor *tensor, lt_dtype dtype, const int64_t *shape,
                               int rank) {
  Layout layout = tensor_real_layout(tensor);
  layout.rank--;
  Node *real = read_layout(tensor, &layout, dtype, shape, rank);
  if (dtype != LT_BOOL) return real;
  layout.offset++;
  return build_elementwise(PRIM_OR, 0, LT_BOOL, real,
                           read_layout(tensor, &layout, dtype, shape, rank), NULL);
}

Node *access_read_as(lt_tensor *tensor, lt_dtype dtype, const int64_t *shape, int rank,
                     lt_device *device) {
  if (tensor_is_weak(tensor))
    return access_fill(tensor->is_constant ? PRIM_CONSTANT : PRIM_SCALAR, &tensor->scalar, dtype,
                       shape, rank, device);
  if (dtype_is(dtype, KIND_COMPLEX)) return read_as_complex(tensor, dtype_part(dtype), shape, rank);
  if (dtype_is(tensor->dtype, KIND_COMPLEX)) return read_from_complex(tensor, dtype, shape, rank);

  Node *stored = access_read_stored(thread_current, tensor, dtype, shape, rank);
  return stored ? stored : read_layout(tensor, &tensor->layout, dtype, shape, rank);
}

Node *access_read_flat(lt_tensor *tensor, lt_device *device) {
  if (!tensor_is_weak(tensor) && tensor_is_whole(tensor)) return stored_node(tensor);
  return access_read(tensor, device);
}

Node *access_overwrite(lt_tensor *tensor, Node *values) {
  if (!values || tensor_is_whole(tensor)) return values;
  Layout layout = tensor_real_layout(tensor), dense = layout_dense(layout.shape, layout.rank);
  if (!shape_equal(values->extents, values->rank, dense.shape, dense.rank))
    values = build_view(values, &dense);
  return build_update(stored_node(tensor), &layout, values);
}

lt_status access_store(lt_tensor *tensor, Node *node) {
  node = build_private(node);
  Storage *storage = node ? capture_redirect(thread_current, tensor->storage) : NULL;
  if (!storage) {
    node_release(node);
    return error_status();
  }
  storage_set(thread_current, storage, node);
  return LT_OK;
}
