/* The caching allocator: freed blocks wait in size classes for the next request.
 *
 * A queue works in order, so a thread's next batch may use a block that its earlier ones still do.
 * The host and other threads get only idle blocks, as does the driver.
 *
 * A thread that has once found a pool busy takes its small blocks from a side pool, which few
 * others share. Side pools are not used under a memory limit, which needs one exact count. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/work.h"
#include "support/shard.h"

typedef struct Pool Pool;

/* What stands behind each Buffer. */
typedef struct Block {
  Buffer buffer;
  Deferred deferred;

  Pool *pool; /* NULL for foreign memory */
  int64_t capacity;
  bool is_kept;
  int64_t cached_at; /* by the pool's count of requests */
  struct Block *newer[2],
      *older[2]; /* while cached: its neighbours in the two kinds of BlockList */

  void (*deleter)(void *context);
  void *deleter_context;
} Block;

static inline Block *block_of(Deferred *deferred) {
  return (Block *)((char *)deferred - offsetof(Block, deferred));
}

typedef struct BlockList {
  Block *newest, *oldest;
} BlockList;

enum { POOL_CLASSES_PER_DOUBLING = 8, POOL_CLASS_COUNT = 64 * POOL_CLASSES_PER_DOUBLING };

struct Pool {
  bool is_staging;     /* host memory that a GPU can copy to and from */
  bool is_exact;       /* sizes are not rounded up */
  Pool *_Atomic sides; /* NULL, or SHARD_COUNT of them, which are never freed */

  char apart[SHARD_BYTES]; /* from what all threads read */
  Lock lock;
  int64_t live, cached, peak; /* in bytes; `peak` can be reset */
  int64_t kept;               /* in blocks that hold derived values, which are neither */
  int64_t high_water;         /* the most that was live since the last trim */
  int64_t requests;
  BlockList all, classes[POOL_CLASS_COUNT];
};

/* The pool itself, then each of its side pools, and then NULL. */
static inline Pool *pool_part(Pool *pool, int index) {
  Pool *sides = pool->sides;
  return index == 0 ? pool : sides && index <= SHARD_COUNT ? &sides[index - 1] : NULL;
}

/* A buffer with one reference, or NULL. An idle one has no work in flight. */
Buffer *pool_take(lt_device *device, Pool *pool, int64_t bytes, bool must_be_idle);

/* The same for a derived value. It displaces no other, and leaves half of the device's memory. */
Buffer *pool_take_kept(lt_device *device, Pool *pool, int64_t bytes);

void pool_put_back(Block *block);

void pool_reset_peak(Pool *pool);

/* Frees every cached block, each as soon as it is idle. */
void pool_trim(lt_device *device, Pool *pool);

/* Frees the idle cached blocks of host memory, of every device, and returns whether there were any.
 * It waits for no work, and takes no lock but the pools'. */
bool pool_reclaim_host_memory(void);

/* The same, with a GPU's own idle blocks and kept values too. */
bool pool_reclaim(lt_device *device);
