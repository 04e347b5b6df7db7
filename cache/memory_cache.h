/* A bounded cache of reference-counted entries, which evicts the least recently used. */
#pragma once

#include "cache/hash.h"
#include "support/lock.h"

/* The first member of whatever is cached. Its builder sets `destroy` and `bytes`. */
typedef struct CacheEntry {
  void (*destroy)(struct CacheEntry *entry); /* runs on the last release, with no lock held */
  int64_t bytes;

  Hash key;
  atomic_bool is_cached;
  _Atomic int64_t references;
  struct CacheEntry *same_bucket, *newer, *older;
} CacheEntry;

enum { MEMORY_CACHE_BUCKETS = 1024 };

/* Static, with the two limits set and the rest zero. The newest entry stays whatever its size. */
typedef struct MemoryCache {
  int64_t max_entries, max_bytes;

  Lock lock;
  int64_t entries, bytes;
  CacheEntry *newest, *oldest;
  struct CacheClaim *claims; /* the keys that are being built */
  CacheEntry *buckets[MEMORY_CACHE_BUCKETS];
} MemoryCache;

/* Returns a new reference, or NULL if the key is absent. */
CacheEntry *memory_cache_find(MemoryCache *cache, Hash key);

/* Returns a new reference to the key's entry, calling `build` if there is none. `build` runs with
 * no lock held, while other threads that want the key wait. If it returns NULL, so does this, and
 * the next of them tries. Hold no lock. */
CacheEntry *memory_cache_get(MemoryCache *cache, Hash key, CacheEntry *(*build)(void *context),
                             void *context);

/* Visits the entries, the most recently used first, with the cache's lock held. */
void memory_cache_visit(MemoryCache *cache, void (*visit)(void *context, CacheEntry *entry),
                        void *context);
void memory_cache_clear(MemoryCache *cache);

static inline void cache_entry_retain(CacheEntry *entry) {
  atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
}

/* NULL is fine. */
static inline void cache_entry_release(CacheEntry *entry) {
  if (entry && atomic_fetch_sub_explicit(&entry->references, 1, memory_order_acq_rel) == 1)
    entry->destroy(entry);
}
