/* Reading and writing a tensor: from handles to nodes and back. Each returns a new reference, and
 * takes over any that it is given. NULL is a failure, and is passed on. */
#pragma once

#include "graph/build.h"
#include "graph/shape.h"
#include "graph/tensor.h"

/* One value in every element. For a complex dtype, the node has a last axis of 2. */
Node *access_fill(Prim prim, const Scalar *value, lt_dtype dtype, const int64_t *shape, int rank,
                  lt_device *device);

/* The tensor's value, cast to `dtype` and broadcast to a shape that it fits. For a complex dtype,
 * the node has a last axis of 2. A weak scalar goes on `device`. */
Node *access_read_as(lt_tensor *tensor, lt_dtype dtype, const int64_t *shape, int rank,
                     lt_device *device);

/* The common case of that, in which the stored node is the answer. Otherwise NULL. */
static inline Node *access_read_stored(const Thread *thread, const lt_tensor *tensor,
                                       lt_dtype dtype, const int64_t *shape, int rank) {
  if (tensor_is_weak(tensor) || tensor->is_view || thread->capture) return NULL;
  Node *node = tensor->storage->node;
  bool fits = tensor->dtype == dtype && node->dtype == dtype && tensor->size == node->size &&
              shape_equal(node->extents, node->rank, shape, rank);
  return fits ? node_retain(node) : NULL;
}

static inline Node *access_read(lt_tensor *tensor, lt_device *device) {
  return access_read_as(tensor, tensor->dtype, tensor->layout.shape, tensor->layout.rank, device);
}

/* The same values in the same order, in whatever shape needs no node. */
Node *access_read_flat(lt_tensor *tensor, lt_device *device);

/* What the tensor's storage would hold if `values`, of its size and dtype, were written to it. */
Node *access_overwrite(lt_tensor *tensor, Node *values);

/* Makes `node` the value of the tensor's storage. */
lt_status access_store(lt_tensor *tensor, Node *node);
