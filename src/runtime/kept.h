/* Buffers that are derived from unchanging inputs, such as packed weights, and kept between runs.
 *
 * An entry hangs on the buffer that it was made from, and dies when that is written, exported or
 * freed. Its recipe says what it is. Its state covers everything else that went into it: the
 * versions of other buffers, and scalars. The first run to ask for an entry only leaves a note, and
 * the second fills it. So a weight that changes on every step never takes twice its memory. */
#pragma once

#include "cache/hash.h"
#include "runtime/buffer.h"

typedef struct KeptKey {
  Buffer *source;
  Hash recipe, state;
} KeptKey;

/* A number that changes whenever the buffer's contents may have, or 0 if a host can write to it. */
uint64_t kept_version(Buffer *buffer);

/* A new reference to the entry's buffer, or NULL. Then `must_fill` tells one caller at a time to
 * make one. */
Buffer *kept_find(const KeptKey *key, bool *must_fill);

/* Keeps a buffer from buffer_allocate_kept, once the work that fills it has been started.
 * With NULL, it leaves the filling to a later run. */
void kept_store(const KeptKey *key, Buffer *buffer);

void kept_forget_entries(Buffer *source);

/* Call it before a buffer's contents change. */
static inline void kept_forget(Buffer *source) {
  if (atomic_load_explicit(&source->version, memory_order_relaxed)) kept_forget_entries(source);
}

/* Lets go of at least `bytes` on the device if it can, the longest unused first. */
void kept_drop(const lt_device *device, int64_t bytes);
