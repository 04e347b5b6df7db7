/* Atomic reference counts. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef _Atomic int64_t References;

static inline void references_add(References *references) {
  atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
}

static inline int64_t references_count(const References *references) {
  return atomic_load_explicit(references, memory_order_acquire);
}

/* Whether that was the last. A sole owner has nobody to race with, and skips the locked write. */
static inline bool references_drop(References *references) {
  return references_count(references) == 1 ||
         atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}
