/* References, scopes, weak scalars, and what a tensor is. */
#include "graph/scope.h"
#include "support/error.h"

lt_tensor *lt_retain(lt_tensor *tensor) {
  if (tensor) references_add(&tensor->references);
  return tensor;
}

void lt_release(lt_tensor *tensor) {
  tensor_release(tensor);
}

lt_status lt_scope_begin(void) {
  Thread *thread = thread_get();
  return thread && scope_begin(thread) == LT_OK ? LT_OK : error_prefix("lt_scope_begin");
}

lt_tensor *lt_scope_keep(lt_tensor *tensor) {
  Scope *scope = thread_current ? thread_current->scope : NULL;
  if (tensor && scope && tensor->scope == scope) scope_move(tensor, scope->outer);
  return tensor;
}

lt_status lt_scope_end(void) {
  Thread *thread = thread_current;
  if (!thread || !thread->scope) return error_set(LT_ERROR_STATE, "lt_scope_end: no scope is open");
  scope_end(thread);
  return LT_OK;
}

lt_dtype lt_tensor_dtype(const lt_tensor *tensor) {
  return tensor ? tensor->dtype : LT_DTYPE_DEFAULT;
}

size_t lt_tensor_rank(const lt_tensor *tensor) {
  return tensor ? (size_t)tensor->layout.rank : 0;
}

const int64_t *lt_tensor_shape(const lt_tensor *tensor) {
  return tensor ? tensor->layout.shape : NULL;
}

int64_t lt_tensor_size(const lt_tensor *tensor) {
  return tensor ? tensor->size : 0;
}

const int64_t *lt_tensor_strides(const lt_tensor *tensor) {
  return tensor ? tensor->layout.strides : NULL;
}

int64_t lt_tensor_offset(const lt_tensor *tensor) {
  return tensor ? tensor->layout.offset : 0;
}

bool lt_tensor_shares_storage(const lt_tensor *a, const lt_tensor *b) {
  return a && b && a->storage && a->storage == b->storage;
}

lt_device *lt_tensor_device(const lt_tensor *tensor) {
  return tensor ? tensor->device : NULL;
}

bool lt_tensor_is_pending(const lt_tensor *tensor) {
  return tensor && tensor->storage && node_is_pending(tensor->storage->node);
}

const char *lt_dtype_name(lt_dtype dtype) {
  return dtype_is_valid(dtype) ? dtype_name(dtype) : NULL;
}

size_t lt_dtype_size(lt_dtype dtype) {
  return dtype_is_valid(dtype) ? (size_t)dtype_bytes(dtype) : 0;
}

static lt_tensor *weak(const char *name, Scalar value) {
  lt_tensor *tensor = tensor_create_weak(value);
  if (!tensor) error_prefix(name);
  return scope_adopt(tensor);
}

lt_tensor *lt_scalar_bool(bool value) {
  return weak(__func__, scalar_bool(value));
}

lt_tensor *lt_scalar_i64(int64_t value) {
  return weak(__func__, scalar_int(value));
}

lt_tensor *lt_scalar_u64(uint64_t value) {
  return weak(__func__, scalar_unsigned(value));
}

lt_tensor *lt_scalar_f64(double value) {
  return weak(__func__, scalar_float(value));
}

lt_tensor *lt_scalar_complex(double real, double imaginary) {
  return weak(__func__, scalar_complex(real, imaginary));
}
