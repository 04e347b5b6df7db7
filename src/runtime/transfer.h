/* Copies to, from and between devices, in order with the rest of their work. */
#pragma once

#include "runtime/buffer.h"

/* A new buffer with a copy of `data`, which the caller may reuse at once. NULL on failure. */
Buffer *transfer_from_host(lt_device *device, const void *data, int64_t bytes);

/* A new buffer on the CPU device, for the caller to fill. NULL on failure. */
Buffer *transfer_blank(lt_device *cpu, int64_t bytes);

/* Waits for the buffer's work, and copies a part of it out. */
lt_status transfer_to_host(Buffer *buffer, int64_t offset, void *data, int64_t bytes);

/* A new buffer with a copy of the whole of `buffer`, on any device. NULL on failure. */
Buffer *transfer_to_device(Buffer *buffer, lt_device *device);
