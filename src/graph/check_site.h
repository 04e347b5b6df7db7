/* What an index check remembers of its recording, for the message if it fails. No key or kernel
 * depends on it. It never changes, and is shared by the check's node, programs and verdicts. */
#pragma once

#include "graph/references.h"
#include "graph/thread.h"

typedef struct CheckSite {
  References references;
  const char *op;
  int64_t extent;
  char labels[]; /* as labels_write_suffix gives them */
} CheckSite;

/* For the op that the thread is lowering. NULL on failure. */
CheckSite *check_site_create(const Thread *thread, int64_t extent);

/* The same for one that was saved. */
CheckSite *check_site_restore(const char *op, int64_t extent, const char *labels);

/* NULL is fine for both. */
static inline CheckSite *check_site_retain(CheckSite *site) {
  if (site) references_add(&site->references);
  return site;
}

static inline void check_site_release(CheckSite *site) {
  if (site && references_drop(&site->references)) memory_free(site);
}
