/* Exchanging tensors with other libraries through DLPack. */
#include "api/dlpack.h"

#include "api/arguments.h"
#include "api/host.h"
#include "executor/executor.h"
#include "executor/faults.h"
#include "runtime/kept.h"
#include "runtime/transfer.h"
#include "runtime/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint8_t code_of(lt_dtype dtype) {
  static const uint8_t codes[] = {[KIND_BOOL] = DLPACK_BOOL,
                                  [KIND_UNSIGNED] = DLPACK_UINT,
                                  [KIND_SIGNED] = DLPACK_INT,
                                  [KIND_FLOAT] = DLPACK_FLOAT,
                                  [KIND_COMPLEX] = DLPACK_COMPLEX};
  return dtype == LT_BFLOAT16 ? DLPACK_BFLOAT : codes[dtype_table[dtype].kind];
}

static lt_status check_copy_mode(lt_copy_mode copy) {
  if ((unsigned)copy <= LT_COPY_NEVER) return LT_OK;
  return error_set(LT_ERROR_ARGUMENT, "%d is not a copy mode", (int)copy);
}

static const char cuda_prefix[] = "cuda:";

/* The device that can reach the memory, or NULL. */
static lt_device *home_of(const DlpackTensor *given) {
  int32_t type = given->device_type;
  if (type == DLPACK_CPU || type == DLPACK_CUDA_HOST || type == DLPACK_ROCM_HOST)
    return device_cpu();
  if (type != DLPACK_CUDA && type != DLPACK_CUDA_MANAGED) {
    error_set(LT_ERROR_UNSUPPORTED, "DLPack device type %d is not host memory, nor CUDA's", type);
    return NULL;
  }
  char name[32];
  snprintf(name, sizeof name, "%s%d", cuda_prefix, given->device_id);
  return device_find(name);
}

/* The number of the CUDA device that the tensor is on, or -1. */
static int32_t cuda_number(const lt_tensor *tensor) {
  const char *name = tensor_is_weak(tensor) ? "" : device_name(tensor->device);
  size_t length = strlen(cuda_prefix);
  return strncmp(name, cuda_prefix, length) == 0 ? (int32_t)strtol(name + length, NULL, 10) : -1;
}

static lt_status describe(const DlpackTensor *given, HostArray *array) {
  if (given->rank < 0) return error_set(LT_ERROR_ARGUMENT, "the rank is negative");
  const char *data = given->data ? (const char *)given->data + given->byte_offset : NULL;
  for (lt_dtype dtype = LT_BOOL; dtype_is_valid(dtype); dtype++)
    if (given->lanes == 1 && given->code == code_of(dtype) && given->bits == 8 * dtype_bytes(dtype))
      return host_describe(array, data, dtype, given->shape, given->strides, dtype_bytes(dtype),
                           (size_t)given->rank);
  return error_set(LT_ERROR_DTYPE, "there is no dtype for DLPack type %d of %d bits and %d lanes",
                   given->code, given->bits, given->lanes);
}

static lt_tensor *import(const DlpackTensor *given, uint64_t flags, lt_copy_mode copy,
                         lt_device *device, void (*release)(void *context), void *context) {
  HostArray array = {0};
  lt_device *home = home_of(given);
  if (!home || check_copy_mode(copy) != LT_OK || describe(given, &array) != LT_OK) return NULL;
  if (!device) device = home;
  array.is_writable = !(flags & DLPACK_READ_ONLY);
  bool is_aligned = host_is_aligned(&array);
  if (device == home && is_aligned && copy != LT_COPY_ALWAYS)
    return host_borrow(&array, home, release, context);
  if (copy == LT_COPY_NEVER) {
    error_set(LT_ERROR_UNSUPPORTED, "a copy is needed, as %s",
              is_aligned ? "the data is on another device" : "the data is not aligned");
    return NULL;
  }
  lt_tensor *tensor =
      device_is_host(home) ? host_copy(&array, device) : host_copy_from(&array, home, device);
  if (tensor) release(context);
  return tensor;
}

static void release_versioned(void *context) {
  struct DLManagedTensorVersioned *managed = context;
  if (managed->deleter) managed->deleter(managed);
}

static void release_legacy(void *context) {
  struct DLManagedTensor *managed = context;
  if (managed->deleter) managed->deleter(managed);
}

lt_tensor *lt_from_dlpack(struct DLManagedTensorVersioned *managed, lt_copy_mode copy,
                          lt_device *device) {
  lt_tensor *tensor = NULL;
  if (!managed)
    error_set(LT_ERROR_ARGUMENT, "the managed tensor is NULL");
  else if (managed->major != DLPACK_MAJOR)
    error_set(LT_ERROR_UNSUPPORTED, "DLPack %u is not version %d", managed->major, DLPACK_MAJOR);
  else
    tensor = import(&managed->tensor, managed->flags, copy, device, release_versioned, managed);
  return arguments_return(__func__, tensor);
}

lt_tensor *lt_from_dlpack_legacy(struct DLManagedTensor *managed, lt_copy_mode copy,
                                 lt_device *device) {
  if (!managed) error_set(LT_ERROR_ARGUMENT, "the managed tensor is NULL");
  return arguments_return(
      __func__,
      managed ? import(&managed->tensor, 0, copy, device, release_legacy, managed) : NULL);
}

/* Both forms of an export, of which the consumer sees one. */
typedef struct Export {
  struct DLManagedTensorVersioned versioned;
  struct DLManagedTensor legacy;
  Buffer *buffer;
  Layout layout;
} Export;

static void free_export(Export *export) {
  if (export->buffer) work_note_return(export->buffer->device);
  buffer_release(export->buffer);
  memory_free(export);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) {
  free_export(self->context);
}

static void delete_legacy(struct DLManagedTensor *self) {
  free_export(self->context);
}

static bool has_negative_stride(const Layout *layout) {
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->strides[axis] < 0) return true;
  return false;
}

static lt_status copy_to_host(lt_tensor *tensor, Export *export) {
  lt_device *cpu = device_cpu();
  int64_t bytes = tensor->size * dtype_bytes(tensor->dtype);
  export->buffer = cpu ? buffer_allocate_idle(cpu, bytes ? bytes : 1) : NULL;
  return export->buffer ? executor_read(tensor, export->buffer->address, "an export", false)
                        : error_status();
}

static lt_status copy_on_device(lt_tensor *tensor, Export *export) {
  if (tensor->size == 0) {
    export->buffer = buffer_allocate(tensor->device, 1);
    return export->buffer ? LT_OK : error_status();
  }
  if (executor_start_read(tensor, "an export", false) != LT_OK) return error_status();
  int64_t offset;
  Node *node = executor_contiguous(tensor, &offset, "an export");
  export->buffer = node ? transfer_to_device(node->buffer, tensor->device) : NULL;
  node_release(node);
  if (!export->buffer) return error_status();
  export->layout.offset = offset / dtype_bytes(tensor->dtype);
  return buffer_wait(export->buffer);
}

static lt_status export_copy(lt_tensor *tensor, Export *export) {
  export->layout = layout_dense(tensor->layout.shape, tensor->layout.rank);
  export->versioned.flags = tensor->size ? DLPACK_IS_COPIED : 0;
  return cuda_number(tensor) < 0 ? copy_to_host(tensor, export) : copy_on_device(tensor, export);
}

/* PyTorch cannot take a negative stride, and a consumer of the legacy form cannot be told not to
 * write, so those are copied where that is allowed. */
static lt_status export_memory(lt_tensor *tensor, lt_copy_mode copy, bool is_legacy,
                               Export *export) {
  if (copy == LT_COPY_ALWAYS || tensor->size == 0) return export_copy(tensor, export);
  if (tensor_is_weak(tensor) || (!device_is_host(tensor->device) && cuda_number(tensor) < 0))
    return copy == LT_COPY_NEVER
               ? error_set(LT_ERROR_UNSUPPORTED,
                           "a copy is needed, as the tensor is not in host memory")
               : export_copy(tensor, export);
  const Node *node = tensor->storage->node;
  if (executor_start_read(tensor, "an export", false) != LT_OK || faults_check(node) != LT_OK)
    return error_status();
  bool is_shared = references_count(&node->references) > 1,
       is_read_only = is_shared || node->buffer->is_read_only;
  bool needs_copy = is_legacy && is_read_only;
  if (copy != LT_COPY_NEVER && (needs_copy || is_shared || has_negative_stride(&tensor->layout)))
    return export_copy(tensor, export);
  if (needs_copy)
    return error_set(LT_ERROR_UNSUPPORTED, "a copy is needed, as the memory is read-only");
  export->buffer = buffer_retain(node->buffer);
  kept_forget(export->buffer);
  export->layout = tensor->layout;
  export->versioned.flags = is_read_only ? DLPACK_READ_ONLY : 0;
  return buffer_wait(export->buffer);
}

static Export *make_export(const char *name, lt_tensor *tensor, lt_copy_mode copy, bool is_legacy) {
  if (arguments_check(name, &tensor, 1) != LT_OK) return NULL;
  Export *export =
      check_copy_mode(copy) == LT_OK ? memory_allocate_zeroed(1, sizeof *export) : NULL;
  if (!export || export_memory(tensor, copy, is_legacy, export) != LT_OK || !export->buffer) {
    if (export) free_export(export);
    arguments_name_error(name, error_status());
    return NULL;
  }
  Layout *layout = &export->layout;
  int64_t bytes = dtype_bytes(tensor->dtype);
  int32_t cuda = cuda_number(tensor);
  DlpackTensor described = {.data = export->buffer->address + layout->offset * bytes,
                            .device_type = cuda < 0 ? DLPACK_CPU : DLPACK_CUDA,
                            .device_id = cuda < 0 ? 0 : cuda,
                            .rank = layout->rank,
                            .code = code_of(tensor->dtype),
                            .bits = (uint8_t)(8 * bytes),
                            .lanes = 1,
                            .shape = layout->shape,
                            .strides = layout->strides};
  export->legacy = (struct DLManagedTensor){described, export, delete_legacy};
  export->versioned = (struct DLManagedTensorVersioned){
      DLPACK_MAJOR, DLPACK_MINOR, export, delete_versioned, export->versioned.flags, described};
  return export;
}

struct DLManagedTensorVersioned *lt_to_dlpack(lt_tensor *tensor, lt_copy_mode copy) {
  Export *export = make_export(__func__, tensor, copy, false);
  return export ? &export->versioned : NULL;
}

struct DLManagedTensor *lt_to_dlpack_legacy(lt_tensor *tensor, lt_copy_mode copy) {
  Export *export = make_export(__func__, tensor, copy, true);
  return export ? &export->legacy : NULL;
}
