/* Tensors from and to the host, and between devices. */
#include "api/host.h"

#include "api/arguments.h"
#include "executor/executor.h"
#include "graph/scope.h"
#include "graph/shape.h"
#include "ops/rule.h"
#include "runtime/transfer.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

lt_status host_describe(HostArray *array, const void *data, lt_dtype dtype, const int64_t *shape,
                        const int64_t *strides, int64_t stride_bytes, size_t rank) {
  if (shape_check(shape, rank, dtype) != LT_OK) return error_status();
  *array = (HostArray){data, dtype, layout_dense(shape, (int)rank)};
  if (shape_size(shape, (int)rank) == 0) return LT_OK;
  if (!data) return error_set(LT_ERROR_ARGUMENT, "the data is NULL");
  bool overflows = false;
  for (size_t axis = 0; axis < rank; axis++) {
    int64_t *stride = &array->layout.strides[axis];
    if (strides && shape[axis] > 1)
      overflows |= __builtin_mul_overflow(strides[axis], stride_bytes, stride);
    else
      *stride *= dtype_bytes(dtype);
  }
  int64_t lowest, highest, limit = SHAPE_MAX_SIZE * dtype_bytes(dtype);
  if (overflows || !layout_bounds(&array->layout, &lowest, &highest) || lowest < -limit ||
      highest >= limit + lowest)
    return error_set(LT_ERROR_LIMIT, "the strides %s reach past the limit of 2^56 elements",
                     shape_text(strides, strides ? (int)rank : 0).text);
  return LT_OK;
}

static inline void copy_elements(char *to, const char *from, int64_t count, int64_t stride,
                                 size_t bytes) {
  for (int64_t i = 0; i < count; i++)
    memcpy(to + i * (int64_t)bytes, from + i * stride, bytes);
}

static void copy_row(char *to, const char *from, int64_t count, int64_t stride, int64_t bytes) {
  if (stride == bytes)
    memcpy(to, from, (size_t)(count * bytes));
  else if (bytes == sizeof(float)) /* with a known size, each copy is one instruction */
    copy_elements(to, from, count, stride, sizeof(float));
  else
    copy_elements(to, from, count, stride, (size_t)bytes);
}

static void copy_rows(char *to, const HostArray *array, int64_t size) {
  Layout layout = layout_coalesce(&array->layout);
  int last = layout.rank ? layout.rank - 1 : 0;
  int64_t row = layout.rank ? layout.shape[last] : 1, bytes = dtype_bytes(array->dtype);
  int64_t position[LT_MAX_RANK] = {0}, offset = 0;
  for (int64_t done = 0; done < size; done += row) {
    copy_row(to + done * bytes, array->data + offset, row, layout.strides[last], bytes);
    for (int axis = last - 1; axis >= 0; axis--) {
      offset += layout.strides[axis];
      if (++position[axis] < layout.shape[axis]) break;
      offset -= layout.strides[axis] * layout.shape[axis];
      position[axis] = 0;
    }
  }
}

static void swap_bytes(char *data, int64_t bytes, int64_t width) {
  for (char *number = data; number < data + bytes; number += width)
    for (int64_t low = 0, high = width - 1; low < high; low++, high--) {
      char byte = number[low];
      number[low] = number[high];
      number[high] = byte;
    }
}

static bool has_odd_bools(const char *data, int64_t count) {
  unsigned seen = 0;
  for (int64_t i = 0; i < count; i++)
    seen |= (unsigned char)data[i];
  return seen > 1;
}

bool host_is_packed(const HostArray *array, int64_t bytes) {
  Layout layout = layout_coalesce(&array->layout);
  return !array->swap_bytes &&
         (layout.rank == 0 ||
          (layout.rank == 1 && layout.strides[0] == dtype_bytes(array->dtype))) &&
         !(array->dtype == LT_BOOL && has_odd_bools(array->data, bytes));
}

static Buffer *upload(const HostArray *array, int64_t size, lt_device *device) {
  int64_t bytes = size * dtype_bytes(array->dtype);
  if (host_is_packed(array, bytes)) return transfer_from_host(device, array->data, bytes);
  char *packed = memory_allocate((size_t)bytes);
  if (!packed) return NULL;
  copy_rows(packed, array, size);
  if (array->swap_bytes) swap_bytes(packed, bytes, dtype_bytes(dtype_part(array->dtype)));
  for (int64_t i = 0; array->dtype == LT_BOOL && i < size; i++)
    packed[i] = (char)(packed[i] != 0);
  Buffer *buffer = transfer_from_host(device, packed, bytes);
  memory_free(packed);
  return buffer;
}

/* Takes over the buffer, which is NULL for an empty tensor. */
static lt_tensor *from_buffer(Buffer *buffer, lt_dtype dtype, const int64_t *shape, int rank,
                              lt_device *device) {
  int64_t real_shape[LT_MAX_RANK + 1];
  memcpy(real_shape, shape, (size_t)rank * sizeof *shape);
  real_shape[rank] = 2;
  Node *node = node_from_buffer(buffer, dtype_part(dtype), real_shape,
                                rank + dtype_is(dtype, KIND_COMPLEX), device);
  return tensor_create(node, dtype, shape, rank);
}

lt_tensor *host_copy(const HostArray *array, lt_device *device) {
  if (!device && !(device = device_default())) return NULL;
  int64_t size = shape_size(array->layout.shape, array->layout.rank);
  Buffer *buffer = size ? upload(array, size, device) : NULL;
  if (size && !buffer) return NULL;
  return from_buffer(buffer, array->dtype, array->layout.shape, array->layout.rank, device);
}

lt_tensor *host_blank(lt_dtype dtype, int64_t size, void **memory) {
  lt_device *cpu = device_cpu();
  Buffer *buffer = cpu && size ? transfer_blank(cpu, size * dtype_bytes(dtype)) : NULL;
  if (!cpu || (size && !buffer)) return NULL;
  *memory = buffer ? buffer->address : NULL;
  return from_buffer(buffer, dtype, &size, 1, cpu);
}

bool host_is_aligned(const HostArray *array) {
  return (uintptr_t)array->data % (uintptr_t)dtype_bytes(dtype_part(array->dtype)) == 0;
}

/* The storage is all the memory from the lowest element to the highest. */
static lt_tensor *make_borrower(const HostArray *array, int64_t lowest, int64_t span,
                                lt_device *device) {
  int64_t bytes = dtype_bytes(array->dtype), size = span / bytes;
  Layout layout = array->layout;
  layout.offset = -lowest / bytes;
  for (int axis = 0; axis < layout.rank; axis++)
    layout.strides[axis] /= bytes;
  if (layout_is_contiguous(&layout))
    return from_buffer(NULL, array->dtype, layout.shape, layout.rank, device);
  lt_tensor *base = from_buffer(NULL, array->dtype, &size, 1, device);
  lt_tensor *view = base ? tensor_create_view(base->storage, array->dtype, &layout) : NULL;
  tensor_release(base);
  return view;
}

lt_tensor *host_borrow(const HostArray *array, lt_device *home, void (*release)(void *context),
                       void *context) {
  if (!home) return NULL;
  if (shape_size(array->layout.shape, array->layout.rank) == 0) {
    lt_tensor *empty = host_copy(array, home);
    if (empty && release) release(context);
    return empty;
  }
  int64_t lowest, highest;
  layout_bounds(&array->layout, &lowest, &highest);
  int64_t span = highest - lowest + dtype_bytes(array->dtype);
  lt_tensor *tensor = make_borrower(array, lowest, span, home);
  /* Last, since from here on a failure would call `release`. */
  if (tensor)
    tensor->storage->node->buffer = buffer_wrap(home, (char *)array->data + lowest, span,
                                                !array->is_writable, release, context);
  if (tensor && tensor->storage->node->buffer) return tensor;
  tensor_release(tensor);
  return NULL;
}

lt_tensor *host_copy_from(const HostArray *array, lt_device *home, lt_device *device) {
  if (shape_size(array->layout.shape, array->layout.rank) == 0) return host_copy(array, device);
  int64_t lowest, highest;
  layout_bounds(&array->layout, &lowest, &highest);
  int64_t span = highest - lowest + dtype_bytes(array->dtype);
  Buffer *source = buffer_wrap(home, (char *)array->data + lowest, span, true, NULL, NULL);
  lt_tensor *tensor = source ? make_borrower(array, lowest, span, device) : NULL;
  bool is_copied = tensor && (tensor->storage->node->buffer = transfer_to_device(source, device));
  if (source && buffer_wait(source) != LT_OK) is_copied = false;
  buffer_release(source);
  if (!is_copied) tensor_release(tensor);
  return is_copied ? tensor : NULL;
}

lt_tensor *lt_from_host(const void *data, lt_dtype dtype, const int64_t *shape, size_t rank,
                        lt_device *device) {
  HostArray array = {0};
  bool is_valid = host_describe(&array, data, dtype, shape, NULL, 1, rank) == LT_OK;
  return arguments_return(__func__, is_valid ? host_copy(&array, device) : NULL);
}

lt_tensor *lt_from_host_strided(const void *data, lt_dtype dtype, const int64_t *shape,
                                const int64_t *byte_strides, size_t rank, bool swap_bytes,
                                lt_device *device) {
  HostArray array = {0};
  bool is_valid = host_describe(&array, data, dtype, shape, byte_strides, 1, rank) == LT_OK;
  array.swap_bytes = swap_bytes;
  return arguments_return(__func__, is_valid ? host_copy(&array, device) : NULL);
}

lt_tensor *lt_borrow_host(const void *data, lt_dtype dtype, const int64_t *shape,
                          const int64_t *strides, size_t rank, void (*release)(void *context),
                          void *context) {
  HostArray array = {0};
  lt_status status =
      host_describe(&array, data, dtype, shape, strides, (int64_t)lt_dtype_size(dtype), rank);
  if (status == LT_OK && !host_is_aligned(&array))
    status = error_set(LT_ERROR_ARGUMENT, "the data is not aligned for %s", dtype_name(dtype));
  return arguments_return(
      __func__, status == LT_OK ? host_borrow(&array, device_cpu(), release, context) : NULL);
}

lt_status lt_freeze(lt_tensor *tensor) {
  if (arguments_check(__func__, &tensor, 1) != LT_OK) return error_status();
  const Node *node = tensor_is_weak(tensor) ? NULL : tensor->storage->node;
  if (node && node_prim(node) == PRIM_INPUT && node->buffer && node->buffer->is_foreign)
    node->buffer->is_frozen = true;
  return LT_OK;
}

lt_status lt_to_host(lt_tensor *tensor, void *dst, size_t bytes) {
  pthread_testcancel();
  if (arguments_check(__func__, &tensor, 1) != LT_OK) return error_status();
  int64_t needed = tensor->size * dtype_bytes(tensor->dtype);
  if (needed && !dst) return error_set(LT_ERROR_ARGUMENT, "lt_to_host: the destination is NULL");
  if (bytes < (size_t)needed)
    return error_set(LT_ERROR_ARGUMENT,
                     "lt_to_host: %s %s needs %" PRId64 " bytes, and there is room for %zu",
                     dtype_name(tensor->dtype), SHAPE_OF(tensor), needed, bytes);
  return arguments_name_error(__func__, executor_read(tensor, dst, "a read", false));
}

static Buffer *move_values(lt_tensor *tensor, lt_device *device) {
  static const char cause[] = "lt_to_device";
  lt_tensor *copy = record_cast(tensor, tensor->dtype); /* which is all of its storage */
  if (!copy || executor_start_read(copy, cause, false) != LT_OK) return NULL;
  int64_t offset;
  Node *node = executor_contiguous(copy, &offset, cause);
  Buffer *buffer = node ? transfer_to_device(node->buffer, device) : NULL;
  node_release(node);
  return buffer;
}

static GRADIENT_RULE(pull_move) {
  gradients[0] = lt_to_device(cotangents[0], values[0]->device);
  return rule_status(gradients, 1);
}

lt_tensor *lt_to_device(lt_tensor *tensor, lt_device *device) {
  TRACK_OP(to_device, tensor);
  if (!device && !(device = device_default())) return NULL;
  if (tensor_is_weak(tensor)) op_use_device(device);
  if (op_device() == device) return op_return(record_cast(tensor, tensor->dtype));
  Buffer *buffer = tensor->size ? move_values(tensor, device) : NULL;
  if (tensor->size && !buffer) return NULL;
  op_use_device(device);
  lt_tensor *moved = scope_adopt(
      from_buffer(buffer, tensor->dtype, tensor->layout.shape, tensor->layout.rank, device));
  return op_return(rule_attach(moved, (Rule){pull_move, .is_firm = true}, 1, TENSORS(tensor)));
}
