/* Tensor handles, and the storage that a tensor shares with its views. */
#pragma once

#include "graph/layout.h"
#include "graph/scalar.h"

#include <stdatomic.h>

typedef struct Storage Storage;

struct lt_tensor {
  lt_dtype dtype;    /* of a weak scalar: bool, int64, uint64, float32 or complex64 */
  lt_device *device; /* NULL for a weak scalar */
  int64_t size;      /* the number of elements */
  Storage *storage;  /* NULL for a weak scalar */
  Scalar scalar;     /* the value of a weak scalar */
  bool is_view;      /* made as a view of another tensor, so it cannot be resized */
  Layout layout;     /* the shape, and the map into the storage, in elements of `dtype` */
};

static inline bool tensor_is_weak(const lt_tensor *tensor) {
  return !tensor->storage;
}

/* How many elements of the tensor's dtype its storage holds. */
int64_t tensor_storage_size(const lt_tensor *tensor);
