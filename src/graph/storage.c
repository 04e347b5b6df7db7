/* Storages, and each thread's list of those that are pending. */
#include "graph/storage.h"

void storage_enlist(Thread *thread, Storage *storage) {
  if (thread->capture || !node_is_pending(storage->node)) return;
  storage->latch = thread->latch;
  latch_acquire(thread->latch);
  list_append(&thread->pending, &storage->pending);
  latch_release(thread->latch);
}

void storage_delist(Storage *storage) {
  if (!storage->latch) return;
  latch_acquire(storage->latch);
  list_remove(&storage->pending);
  latch_release(storage->latch);
  storage->latch = NULL;
}

void storage_set(Thread *thread, Storage *storage, Node *node) {
  Node *old = storage->node;
  storage_delist(storage);
  storage->node = node;
  storage_enlist(thread, storage);
  node_release(old);
}

static Node *node_of(Link *link) {
  return CONTAINER_OF(link, Storage, pending)->node;
}

typedef struct Collection {
  Node **nodes;
  size_t count;
  bool has_failed;
} Collection;

static void collect(Thread *thread, void *context) {
  Collection *found = context;
  Link *head = &thread->pending;
  size_t count = found->count;
  latch_acquire(thread->latch);
  for (Link *link = head->next, *next; link != head; link = next) {
    next = link->next;
    if (node_is_pending(node_of(link)))
      count++;
    else
      list_remove(link);
  }
  Node **nodes = memory_resize(found->nodes, count, sizeof *nodes);
  if (nodes) found->nodes = nodes;
  found->has_failed |= !nodes;
  for (Link *link = head->next; nodes && link != head; link = link->next)
    nodes[found->count++] = node_retain(node_of(link));
  latch_release(thread->latch);
}

Node **storage_collect_pending(Thread *thread, size_t *count) {
  Collection found = {0};
  if (thread)
    collect(thread, &found);
  else
    thread_for_each(collect, &found);
  *count = found.count;
  if (!found.has_failed) return found.nodes;
  node_release_array(found.nodes, found.count);
  return NULL;
}
