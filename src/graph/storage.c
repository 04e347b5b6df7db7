/* Storages, and each thread's list of those that are pending. */
#include "graph/storage.h"

void storage_enlist(Thread *thread, Storage *storage) {
  if (thread->capture || !node_is_pending(storage->node)) return;
  storage->pending_lock = thread->pending_lock;
  lock_acquire(thread->pending_lock);
  list_append(&thread->pending, &storage->pending);
  lock_release(thread->pending_lock);
}

void storage_delist(Storage *storage) {
  if (!storage->pending_lock) return;
  lock_acquire(storage->pending_lock);
  list_remove(&storage->pending);
  lock_release(storage->pending_lock);
  storage->pending_lock = NULL;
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

Node **storage_collect_pending(Thread *thread, size_t *count) {
  Link *head = &thread->pending;
  *count = 0;
  lock_acquire(thread->pending_lock);
  for (Link *link = head->next, *next; link != head; link = next) {
    next = link->next;
    if (node_is_pending(node_of(link)))
      ++*count;
    else
      list_remove(link);
  }
  Node **nodes = memory_resize(NULL, *count, sizeof *nodes), **end = nodes;
  for (Link *link = head->next; nodes && link != head; link = link->next)
    *end++ = node_retain(node_of(link));
  lock_release(thread->pending_lock);
  return nodes;
}
