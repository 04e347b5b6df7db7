/* Reference-counted device memory, from a caching allocator.
 *
 * A buffer may be released while work that uses it is in flight. */
#pragma once

#include "metrics/report.h"
#include "runtime/device.h"
#include "runtime/ticket.h"

#include <stdatomic.h>

typedef struct Buffer {
  _Atomic int64_t references;
  lt_device *device;
  char *address; /* the host may touch it only if device_is_host, and after buffer_wait */
  int64_t bytes;
  bool is_foreign, is_read_only;
  SharedTicket last_write, last_use; /* the second covers the first, and the reads since */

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
 * run them are the release of a foreign buffer, buffer_wait and work_wait_for_own. */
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

/* A pin keeps a buffer alive as a reference does, but does not make it shared. So its contents may
 * change, which kept_version tells. Pins are counted in the upper half of `references`. */
#define BUFFER_PIN (INT64_C(1) << 32)

static inline Buffer *buffer_pin(Buffer *buffer) {
  atomic_fetch_add_explicit(&buffer->references, BUFFER_PIN, memory_order_relaxed);
  return buffer;
}

/* As buffer_release. */
static inline void buffer_unpin(Buffer *buffer) {
  if (buffer && atomic_fetch_sub_explicit(&buffer->references, BUFFER_PIN, memory_order_acq_rel) ==
                    BUFFER_PIN)
    buffer_destroy(buffer);
}

static inline int64_t buffer_count_references(const Buffer *buffer) {
  return atomic_load_explicit(&buffer->references, memory_order_acquire) & (BUFFER_PIN - 1);
}

static inline bool buffer_is_shared(const Buffer *buffer) {
  return buffer_count_references(buffer) > 1;
}

/* Whether the host may write to it behind the library's back. */
static inline bool buffer_is_exposed(const Buffer *buffer) {
  return buffer->is_foreign ? !buffer->is_frozen : buffer_is_shared(buffer);
}

/* What a batch has to follow before it uses the buffer. */
static inline Ticket buffer_awaited(const Buffer *buffer, bool is_written) {
  return ticket_load(is_written ? &buffer->last_use : &buffer->last_write);
}

/* Takes note of a batch that has followed buffer_awaited. Only a buffer's sole user writes to it.
 */
static inline void buffer_note_use(Buffer *buffer, bool is_written, Ticket ticket) {
  if (is_written) {
    ticket_store(&buffer->last_write, ticket);
    ticket_store(&buffer->last_use, ticket);
  } else if (ticket.queues) {
    ticket_add(&buffer->last_use, ticket);
  }
}

/* Until the work that was started on it is done. Hold no lock. */
lt_status buffer_wait(Buffer *buffer);

/* The device's live, cached and peak bytes. Foreign memory is not counted. */
MemoryFigures buffer_figures(lt_device *device);
void buffer_reset_peak(lt_device *device);
