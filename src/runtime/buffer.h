/* Reference-counted device memory, from a caching allocator.
 *
 * A buffer may be released while work that uses it is in flight. */
#pragma once

#include "metrics/report.h"
#include "runtime/device.h"

#include <stdatomic.h>

typedef struct Buffer {
  _Atomic int64_t references;
  lt_device *device;
  char *address; /* the host may touch it only if device_is_host, and after buffer_wait */
  int64_t bytes;
  bool is_foreign, is_read_only;
  _Atomic int64_t last_use; /* the ticket of the latest work that touches it */

  /* See kept.h. */
  atomic_bool is_frozen;    /* it is foreign, and its owner has promised not to write to it */
  _Atomic uint64_t version; /* 0 until something is derived from it */
  struct Kept *kept;
} Buffer;

/* With no particular contents, aligned to 64 bytes. NULL on failure. */
Buffer *buffer_allocate(lt_device *device, int64_t bytes);

/* The same, with no work in flight on it: on a host device, `address` can be written at once. */
Buffer *buffer_allocate_idle(lt_device *device, int64_t bytes);

/* One that counts as cached memory. NULL, with the thread's error unchanged, if there is no room.
 */
Buffer *buffer_allocate_kept(lt_device *device, int64_t bytes);

/* Wraps memory that the device can reach. `deleter`, if not NULL, runs on some thread after the
 * last release and the last work on it. On failure it does not run. */
Buffer *buffer_wrap(lt_device *device, void *address, int64_t bytes, bool is_read_only,
                    void (*deleter)(void *context), void *context);

/* Runs the deleters that are due, and is cheap if there are none. Hold no lock. The only others to
 * run them are the release of a foreign buffer, buffer_wait and launch_wait_all. */
void buffer_run_deleters(void);

void buffer_destroy(Buffer *buffer);

static inline Buffer *buffer_retain(Buffer *buffer) {
  atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
  return buffer;
}

/* NULL is fine. Hold no lock if the buffer may be foreign. It keeps the thread's error. */
static inline void buffer_release(Buffer *buffer) {
  if (buffer && atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) == 1)
    buffer_destroy(buffer);
}

static inline bool buffer_is_shared(const Buffer *buffer) {
  return atomic_load_explicit(&buffer->references, memory_order_acquire) > 1;
}

/* Until the work that was started on it is done. Hold no lock. */
lt_status buffer_wait(Buffer *buffer);

/* The device's live, cached and peak bytes. Foreign memory is not counted. */
MemoryFigures buffer_figures(lt_device *device);
void buffer_reset_peak(lt_device *device);
