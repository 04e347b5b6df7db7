/* The life of a tensor handle. */
#include "graph/tensor.h"

#include "graph/build.h"
#include "graph/capture.h"

static inline lt_tensor *allocate(Thread *thread, lt_dtype dtype, lt_device *device) {
  lt_tensor *tensor = thread ? spares_take(&thread->spare_tensors, sizeof *tensor) : NULL;
  if (!tensor) return NULL;
  atomic_init(&tensor->references, 1);
  tensor->dtype = dtype;
  tensor->is_view = tensor->is_constant = false;
  tensor->device = device;
  tensor->scope = NULL;
  tensor->serial = thread->serial++;
  return tensor;
}

static void free_block(lt_tensor *tensor) {
  Thread *thread = thread_current;
  spares_give(thread ? &thread->spare_tensors : NULL, tensor);
}

void tensor_set_dense_shape(lt_tensor *tensor, const int64_t *shape, int rank) {
  int64_t size = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    tensor->layout.strides[axis] = size;
    size *= tensor->layout.shape[axis] = shape[axis];
  }
  tensor->layout.rank = rank;
  tensor->layout.offset = 0;
  tensor->size = size;
}

lt_tensor *tensor_create(Node *node, lt_dtype dtype, const int64_t *shape, int rank) {
  if (node && node_prim(node) == PRIM_INPUT) node = build_private(node);
  if (!node) return NULL;
  Thread *thread = thread_get();
  lt_tensor *tensor = allocate(thread, dtype, node->device);
  if (!tensor) {
    node_release(node);
    return NULL;
  }
  tensor->own = (Storage){1, node, thread->capture ? thread->capture->id : 0};
  tensor->storage = &tensor->own;
  tensor_set_dense_shape(tensor, shape, rank);
  return tensor;
}

lt_tensor *tensor_from_node(Node *node) {
  return node ? tensor_create(node, node->dtype, node->extents, node->rank) : NULL;
}

lt_tensor *tensor_create_view(Storage *storage, lt_dtype dtype, const Layout *layout) {
  lt_tensor *tensor = allocate(thread_get(), dtype, storage->node->device);
  if (!tensor) return NULL;
  tensor->is_view = true;
  tensor->storage = storage_retain(storage);
  tensor->layout = *layout;
  tensor->size = shape_size(layout->shape, layout->rank);
  return tensor;
}

lt_tensor *tensor_create_weak(Scalar value) {
  static const lt_dtype dtypes[] = {[KIND_BOOL] = LT_BOOL,
                                    [KIND_UNSIGNED] = LT_UINT64,
                                    [KIND_SIGNED] = LT_INT64,
                                    [KIND_FLOAT] = LT_FLOAT32,
                                    [KIND_COMPLEX] = LT_COMPLEX64};
  lt_tensor *tensor = allocate(thread_get(), dtypes[value.kind], NULL);
  if (!tensor) return NULL;
  tensor->storage = NULL;
  tensor->scalar = value;
  tensor_set_dense_shape(tensor, NULL, 0);
  return tensor;
}

void tensor_release_storage(Storage *storage) {
  if (!storage || !references_drop(&storage->references)) return;
  storage_delist(storage);
  node_release(storage->node);
  free_block(CONTAINER_OF(storage, lt_tensor, own));
}

void tensor_release(lt_tensor *tensor) {
  if (!tensor || !references_drop(&tensor->references)) return;
  if (tensor->scope) {
    list_remove(&tensor->in_scope);
    tensor->scope = NULL;
  }
  Storage *storage = tensor->storage;
  if (storage != &tensor->own) free_block(tensor);
  tensor_release_storage(storage);
}

int64_t tensor_storage_size(const lt_tensor *tensor) {
  if (tensor_is_weak(tensor)) return 1;
  return tensor->storage->node->size >> dtype_is(tensor->dtype, KIND_COMPLEX);
}

bool tensor_is_whole(const lt_tensor *tensor) {
  if (tensor->size << dtype_is(tensor->dtype, KIND_COMPLEX) != tensor->storage->node->size)
    return false;
  return !tensor->is_view || (tensor->layout.offset == 0 && layout_is_contiguous(&tensor->layout));
}

Layout tensor_real_layout(const lt_tensor *tensor) {
  Layout layout = tensor->layout;
  if (!dtype_is(tensor->dtype, KIND_COMPLEX)) return layout;
  layout.offset *= 2;
  for (int axis = 0; axis < layout.rank; axis++)
    layout.strides[axis] *= 2;
  layout.shape[layout.rank] = 2;
  layout.strides[layout.rank++] = 1;
  return layout;
}
