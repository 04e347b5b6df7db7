/* What an index check remembers of its recording. */
#include "graph/check_site.h"

#include <string.h>

CheckSite *check_site_create(const Thread *thread, int64_t extent) {
  char labels[LABELS_SUFFIX_CAPACITY];
  size_t bytes = labels_write_suffix(&thread->labels, labels) + 1;
  CheckSite *site = memory_allocate(sizeof *site + bytes);
  if (!site) return NULL;
  atomic_init(&site->references, 1);
  site->op = thread->op;
  site->extent = extent;
  memcpy(site->labels, labels, bytes);
  return site;
}
