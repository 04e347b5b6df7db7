/* Tensor handles: a storage, and a map into it.
 *
 * The storage of a complex tensor holds real numbers, two for each element. */
#pragma once

#include "graph/scalar.h"
#include "graph/storage.h"

struct lt_tensor {
  References references;
  lt_dtype dtype;    /* of a weak scalar: bool, int64, uint64, float32 or complex64 */
  bool is_view;      /* otherwise its layout is row-major from element 0, and it can be resized */
  bool is_constant;  /* a weak scalar that is compiled in */
  lt_device *device; /* NULL for a weak scalar */
  int64_t size;      /* the number of elements */
  Storage *storage;  /* NULL for a weak scalar */

  Scope *scope; /* that owns its first reference, or NULL */
  Link in_scope;
  uint64_t serial;

  union {
    Scalar scalar; /* the value of a weak scalar */
    Storage own;   /* a new storage lives in the block of its first handle, and keeps that block */
  };
  Layout layout; /* the shape, and the map into the storage, in elements of `dtype` */
};

/* Each of these returns a new handle that is in no scope, or NULL. */

/* With a new storage. It takes over the reference to `node`, which may be NULL, even on failure.
 * The shape must have as many numbers as the node. */
lt_tensor *tensor_create(Node *node, lt_dtype dtype, const int64_t *shape, int rank);

/* The same with the node's own dtype and shape. */
lt_tensor *tensor_from_node(Node *node);
lt_tensor *tensor_create_view(Storage *storage, lt_dtype dtype, const Layout *layout);
lt_tensor *tensor_create_weak(Scalar value);

/* NULL is fine. */
void tensor_release(lt_tensor *tensor);
void tensor_release_storage(Storage *storage);

void tensor_set_dense_shape(lt_tensor *tensor, const int64_t *shape, int rank);

static inline bool tensor_is_weak(const lt_tensor *tensor) {
  return !tensor->storage;
}

/* How many elements of the tensor's dtype its storage holds. */
int64_t tensor_storage_size(const lt_tensor *tensor);

/* Whether it is all of its storage, in order. */
bool tensor_is_whole(const lt_tensor *tensor);

/* The map into the storage's real numbers: for a complex tensor, it has a last axis of 2. */
Layout tensor_real_layout(const lt_tensor *tensor);
