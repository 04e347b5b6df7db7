/* Tensors from host memory. Each returns a new handle that is in no scope, or NULL. */
#pragma once

#include "graph/tensor.h"

/* A caller's array. Its shape has been checked, and its strides count bytes. */
typedef struct HostArray {
  const char *data;
  lt_dtype dtype;
  Layout layout;
  bool swap_bytes, is_writable;
} HostArray;

/* `strides` count units of `stride_bytes`, and NULL means C order. It checks all that it can. */
lt_status host_describe(HostArray *array, const void *data, lt_dtype dtype, const int64_t *shape,
                        const int64_t *strides, int64_t stride_bytes, size_t rank);

lt_tensor *host_copy(const HostArray *array, lt_device *device);

/* A vector on the CPU device. The caller fills `*memory` before anything reads it. */
lt_tensor *host_blank(lt_dtype dtype, int64_t size, void **memory);

/* Whether its `bytes` are as a tensor holds them: in C order, not swapped, and bools 0 or 1. */
bool host_is_packed(const HostArray *array, int64_t bytes);

/* Whether the two below can take it. For them, `home` is a device that can reach the memory. */
bool host_is_aligned(const HostArray *array);
lt_tensor *host_borrow(const HostArray *array, lt_device *home, void (*release)(void *context),
                       void *context);
/* Like host_copy, for memory that the host cannot read. The copy is complete when it returns. */
lt_tensor *host_copy_from(const HostArray *array, lt_device *home, lt_device *device);
