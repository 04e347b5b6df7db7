/* The cell that a tensor shares with its views. A write puts a new node in it, so earlier readers
 * keep what they saw, and every view sees the write. */
#pragma once

#include "graph/node.h"

typedef struct Storage {
  References references;
  Node *node;       /* only its row-major order matters, not its shape */
  uint64_t capture; /* the id of the capture that made it, or 0 */
  int32_t binding;  /* if it is a shadow in that capture, its index plus one */
  uint64_t resizes;
  const void *mark; /* for a moment, by a thread that alone may use the storage */
  Latch *latch;     /* if not NULL, it guards `pending`, and changes of `node` */
  Link pending;
} Storage;

static inline Storage *storage_retain(Storage *storage) {
  references_add(&storage->references);
  return storage;
}

/* Replaces the node, taking over the reference. */
void storage_set(Thread *thread, Storage *storage, Node *node);

/* Makes it a part of the thread's next sync, if it is pending. */
void storage_enlist(Thread *thread, Storage *storage);
void storage_delist(Storage *storage);

/* A new array with a reference to the node of each of the thread's pending storages, in the order
 * of their last write. With no thread, those of each thread in turn. NULL on failure. */
Node **storage_collect_pending(Thread *thread, size_t *count);
