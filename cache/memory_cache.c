/* A bounded cache of reference-counted entries. */
#include "cache/memory_cache.h"

/* Lives on the stack of the thread that builds the key. */
typedef struct CacheClaim {
  Hash key;
  struct CacheClaim *next;
} CacheClaim;

/* The link that points at the key's entry, or the NULL that ends its bucket. */
static CacheEntry **link_to(MemoryCache *cache, Hash key) {
  CacheEntry **link = &cache->buckets[key.low64 % MEMORY_CACHE_BUCKETS];
  while (*link && !hash_equal((*link)->key, key))
    link = &(*link)->same_bucket;
  return link;
}

static CacheClaim **link_to_claim(MemoryCache *cache, Hash key) {
  CacheClaim **link = &cache->claims;
  while (*link && !hash_equal((*link)->key, key))
    link = &(*link)->next;
  return link;
}

static void leave_order(MemoryCache *cache, const CacheEntry *entry) {
  *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
  *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
}

static void become_newest(MemoryCache *cache, CacheEntry *entry) {
  entry->newer = NULL;
  entry->older = cache->newest;
  *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
  cache->newest = entry;
}

static CacheEntry *use(MemoryCache *cache, Hash key) {
  CacheEntry *entry = *link_to(cache, key);
  if (!entry) return NULL;
  leave_order(cache, entry);
  become_newest(cache, entry);
  cache_entry_retain(entry);
  return entry;
}

static void insert(MemoryCache *cache, Hash key, CacheEntry *entry) {
  entry->key = key;
  entry->same_bucket = NULL;
  atomic_init(&entry->is_cached, true);
  atomic_init(&entry->references, 2); /* the cache's and the builder's */
  *link_to(cache, key) = entry;
  become_newest(cache, entry);
  cache->entries++;
  cache->bytes += entry->bytes;
}

/* Moves the oldest entry to the front of `evicted`, a list to release once the lock is dropped. */
static CacheEntry *evict_oldest(MemoryCache *cache, CacheEntry *evicted) {
  CacheEntry *entry = cache->oldest;
  *link_to(cache, entry->key) = entry->same_bucket;
  leave_order(cache, entry);
  entry->is_cached = false;
  cache->entries--;
  cache->bytes -= entry->bytes;
  entry->same_bucket = evicted;
  return entry;
}

static void release_evicted(CacheEntry *evicted) {
  for (CacheEntry *next; evicted; evicted = next) {
    next = evicted->same_bucket;
    cache_entry_release(evicted);
  }
}

static bool is_too_full(const MemoryCache *cache) {
  return cache->entries > 1 &&
         (cache->entries > cache->max_entries || cache->bytes > cache->max_bytes);
}

CacheEntry *memory_cache_find(MemoryCache *cache, Hash key) {
  lock_acquire(&cache->lock);
  CacheEntry *entry = use(cache, key);
  lock_release(&cache->lock);
  return entry;
}

CacheEntry *memory_cache_get(MemoryCache *cache, Hash key, CacheEntry *(*build)(void *context),
                             void *context) {
  CacheEntry *entry = memory_cache_find(cache, key), *evicted = NULL;
  if (entry) return entry;
  fork_postpone(); /* a child would wait for ever on a claim whose thread it lacks */
  lock_acquire(&cache->lock);
  while (*link_to_claim(cache, key))
    lock_wait(&cache->lock);
  entry = use(cache, key);
  if (!entry) {
    CacheClaim claim = {key};
    *link_to_claim(cache, key) = &claim;
    lock_release(&cache->lock);
    entry = build(context);
    lock_acquire(&cache->lock);
    *link_to_claim(cache, key) = claim.next;
    lock_wake_all(&cache->lock);
    if (entry) insert(cache, key, entry);
    while (is_too_full(cache))
      evicted = evict_oldest(cache, evicted);
  }
  lock_release(&cache->lock);
  fork_allow();
  release_evicted(evicted);
  return entry;
}

void memory_cache_visit(MemoryCache *cache, void (*visit)(void *context, CacheEntry *entry),
                        void *context) {
  lock_acquire(&cache->lock);
  for (CacheEntry *entry = cache->newest; entry; entry = entry->older)
    visit(context, entry);
  lock_release(&cache->lock);
}

void memory_cache_clear(MemoryCache *cache) {
  CacheEntry *evicted = NULL;
  lock_acquire(&cache->lock);
  while (cache->oldest)
    evicted = evict_oldest(cache, evicted);
  lock_release(&cache->lock);
  release_evicted(evicted);
}
