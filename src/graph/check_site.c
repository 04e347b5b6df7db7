/* What an index check remembers of its recording. */
#include "graph/check_site.h"

#include <string.h>

CheckSite *check_site_restore(const char *op, int64_t extent, const char *labels) {
  size_t length = strnlen(labels, LABELS_SUFFIX_CAPACITY - 1);
  CheckSite *site = memory_allocate(sizeof *site + length + 1);
  if (!site) return NULL;
  atomic_init(&site->references, 1);
  site->op = op;
  site->extent = extent;
  *(char *)mempcpy(site->labels, labels, length) = '\0';
  return site;
}

CheckSite *check_site_create(const Thread *thread, int64_t extent) {
  char labels[LABELS_SUFFIX_CAPACITY];
  labels_write_suffix(&thread->labels, labels);
  return check_site_restore(thread->op, extent, labels);
}
