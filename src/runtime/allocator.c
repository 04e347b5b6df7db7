/* The caching allocator. */
#include "metrics/counter.h"
#include "runtime/device_state.h"
#include "runtime/kept.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/memory.h"
#include "support/settings.h"

enum {
  ALIGNMENT = 64,               /* a cache line, and the widest vector */
  HUGE_BYTES = 256 << 20,       /* from here, an eighth is too much to waste on rounding */
  HUGE_STEP = 2 << 20,          /* a large page */
  MIN_RESERVE_BYTES = 32 << 20, /* a pool may hold this, or twice its high-water mark */
  SMALL_BYTES = 64 << 10,       /* the work on a larger block hides the wait for the lock */
  STALE_REQUESTS = 1 << 18,     /* a block that so many requests passed over is freed */
};
static const int64_t max_bytes = INT64_C(1) << 60;
static const int64_t max_plain_bytes = INT64_C(1) << 32; /* more needs the relaxed limits */

enum { IN_ALL, IN_CLASS };

static Counter allocations = {"DeviceAllocations"};

static _Thread_local bool has_met_another; /* thread, at a pool's lock */

static int doubling_of(int64_t bytes) {
  return 63 - __builtin_clzll((uint64_t)bytes);
}

static int64_t class_step(int64_t bytes) {
  return max_i64(ALIGNMENT, (INT64_C(1) << doubling_of(bytes)) / POOL_CLASSES_PER_DOUBLING);
}

static int64_t capacity_for(const Pool *pool, int64_t bytes) {
  bytes = max_i64(bytes, 1);
  int64_t step = bytes < HUGE_BYTES ? class_step(bytes) : HUGE_STEP;
  return pool->is_exact ? bytes : (bytes + step - 1) & -step;
}

static BlockList *class_of(Pool *pool, int64_t capacity) {
  int64_t steps = capacity >> doubling_of(class_step(capacity));
  return &pool->classes[doubling_of(capacity) * POOL_CLASSES_PER_DOUBLING +
                        steps % POOL_CLASSES_PER_DOUBLING];
}

static void list_push(BlockList *list, int kind, Block *block) {
  block->newer[kind] = NULL;
  block->older[kind] = list->newest;
  *(list->newest ? &list->newest->newer[kind] : &list->oldest) = block;
  list->newest = block;
}

static void list_take_out(BlockList *list, int kind, const Block *block) {
  Block *newer = block->newer[kind], *older = block->older[kind];
  *(newer ? &newer->older[kind] : &list->newest) = older;
  *(older ? &older->newer[kind] : &list->oldest) = newer;
}

static void uncache(Pool *pool, const Block *block) {
  list_take_out(&pool->all, IN_ALL, block);
  list_take_out(class_of(pool, block->capacity), IN_CLASS, block);
  pool->cached -= block->capacity;
}

/* If this fails the device is lost, and its next use will say so. */
static void follow_borrowers(lt_device *device) {
  SavedError saved;
  error_save(&saved);
  work_follow_borrowers(device);
  error_restore(&saved);
}

static void free_block(Deferred *deferred) {
  DEFER_CANCELLATION();
  Block *block = block_of(deferred);
  lt_device *device = block->buffer.device;
  const LevelZero *api = device_api_for_freeing(device);
  if (api) follow_borrowers(device);
  if (api) api->MemFree(device->context, block->buffer.address);
  memory_free(block);
}

/* Frees the oldest cached blocks until the pool holds at most `max_held` bytes, and any that are
 * stale. Returns a ticket for all that they wait for. */
static Ticket evict(lt_device *device, Pool *pool, int64_t max_held) {
  for (Ticket ticket = {0};;) {
    lock_acquire(&pool->lock);
    Block *block = pool->all.oldest;
    bool must_go = block && (pool->live + pool->cached > max_held ||
                             pool->requests - block->cached_at > STALE_REQUESTS);
    if (must_go) uncache(pool, block);
    lock_release(&pool->lock);
    if (!must_go) return ticket;
    block->deferred = (Deferred){free_block, ticket_load(&block->buffer.last_use)};
    ticket = ticket_join(ticket, block->deferred.ticket);
    work_defer(device, &block->deferred);
  }
}

void pool_trim(lt_device *device, Pool *pool) {
  if (!pool->is_staging) kept_drop(device, INT64_MAX);
  Pool *part;
  for (int i = 0; (part = pool_part(pool, i)); i++) {
    evict(device, part, 0);
    lock_acquire(&part->lock);
    part->high_water = part->live;
    lock_release(&part->lock);
  }
}

/* Deferring a block would take another lock, so those that are still in use stay. */
static bool free_idle_of_part(lt_device *device, Pool *pool) {
  for (bool has_freed = false;; has_freed = true) {
    lock_acquire(&pool->lock);
    Block *block = pool->all.oldest;
    while (block && !work_is_done(device, ticket_load(&block->buffer.last_use)))
      block = block->newer[IN_ALL];
    if (block) uncache(pool, block);
    lock_release(&pool->lock);
    if (!block) return has_freed;
    free_block(&block->deferred);
  }
}

static bool free_idle(lt_device *device, Pool *pool) {
  bool has_freed = false;
  Pool *part;
  for (int i = 0; (part = pool_part(pool, i)); i++)
    has_freed |= free_idle_of_part(device, part);
  return has_freed;
}

bool pool_reclaim_host_memory(void) {
  bool has_freed = false;
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++)
    if (device->is_open)
      has_freed |= free_idle(device, device_is_host(device) ? &device->memory : &device->staging);
  return has_freed;
}

bool pool_reclaim(lt_device *device) {
  if (!device_is_host(device)) kept_drop(device, INT64_MAX);
  bool has_freed = free_idle(device, &device->memory);
  return pool_reclaim_host_memory() || has_freed;
}

__attribute__((constructor)) static void offer_cached_blocks(void) {
  memory_set_reclaimer(pool_reclaim_host_memory);
}

static lt_status call_driver(lt_device *device, const Pool *pool, int64_t bytes, void **address) {
  static const ze_relaxed_allocation_limits_exp_desc_t relaxed = {
      ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
      .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
  bool is_large = bytes >= max_plain_bytes || (uint64_t)bytes > device->properties.maxMemAllocSize;
  const void *next = is_large ? &relaxed : NULL;
  if (pool->is_staging || device_is_host(device)) {
    ze_host_mem_alloc_desc_t host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, next};
    return DEVICE_CALL(device, MemAllocHost, device->context, &host, (size_t)bytes, ALIGNMENT,
                       address);
  }
  ze_device_mem_alloc_desc_t local = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, next};
  return DEVICE_CALL(device, MemAllocDevice, device->context, &local, (size_t)bytes, ALIGNMENT,
                     device->handle, address);
}

static int64_t limit_of(const Pool *pool) {
  int64_t limit = pool->is_staging ? 0 : settings_number(SETTING_MEMORY_LIMIT);
  return limit ? limit : max_bytes;
}

static void report_no_memory(const lt_device *device, Pool *pool, int64_t bytes) {
  lock_acquire(&pool->lock);
  error_set(LT_ERROR_MEMORY,
            "out of memory on %s: asked for %" PRId64 " bytes, with %" PRId64 " live", device->name,
            bytes, pool->live);
  lock_release(&pool->lock);
  if (limit_of(pool) != max_bytes)
    error_set(LT_ERROR_MEMORY, "%s and LT_MEMORY_LIMIT at %" PRId64, error_message(),
              limit_of(pool));
}

/* `capacity` is already counted. Live and cached blocks may take `reserve` bytes in all. */
static Block *make_block(lt_device *device, Pool *pool, int64_t capacity, int64_t reserve) {
  lock_acquire(&pool->lock);
  int64_t limit = limit_of(pool) - pool->kept;
  lock_release(&pool->lock);
  Ticket ticket = evict(device, pool, min_i64(reserve, limit));
  if (limit < reserve && work_wait(device, ticket) != LT_OK) return NULL;
  Block *block = memory_allocate_zeroed(1, sizeof *block);
  if (!block) return NULL;
  void *address = NULL;
  lt_status status = call_driver(device, pool, capacity, &address);
  if (status == LT_ERROR_MEMORY && (status = device_trim(device)) == LT_OK)
    status = call_driver(device, pool, capacity, &address);
  if (status != LT_OK) {
    memory_free(block);
    return NULL;
  }
  counter_add(&allocations, 1);
  *block = (Block){{.device = device, .address = address}, .pool = pool, .capacity = capacity};
  return block;
}

/* The newest that fits, as it is the likeliest to be in the device's caches. */
static Block *take_cached(lt_device *device, Pool *pool, int64_t capacity, bool must_be_idle) {
  for (Block *block = class_of(pool, capacity)->newest; block; block = block->older[IN_CLASS]) {
    if (block->capacity != capacity) continue;
    Ticket uses = ticket_load(&block->buffer.last_use);
    if (uses.queues && !work_is_done(device, must_be_idle ? uses : work_of_others(device, uses)))
      continue;
    uncache(pool, block);
    return block;
  }
  return NULL;
}

static void note_peak(Pool *pool) {
  pool->peak = max_i64(pool->peak, pool->live);
  pool->high_water = max_i64(pool->high_water, pool->live);
}

static int64_t reserve_of(const Pool *pool) {
  return max_i64(MIN_RESERVE_BYTES, 2 * max_i64(pool->high_water, pool->live));
}

/* Entered with the pool's lock held, which it drops. */
static Block *take_new(lt_device *device, Pool *pool, int64_t capacity) {
  int64_t reserve = reserve_of(pool);
  lock_release(&pool->lock);
  Block *block = make_block(device, pool, capacity, reserve);
  lock_acquire(&pool->lock);
  if (block)
    note_peak(pool);
  else
    pool->live -= capacity;
  lock_release(&pool->lock);
  return block;
}

static Buffer *hand_out(Block *block, int64_t bytes, bool is_kept) {
  block->is_kept = is_kept;
  block->buffer.bytes = bytes;
  block->buffer.is_read_only = false;
  atomic_store_explicit(&block->buffer.references, 1, memory_order_relaxed);
  return &block->buffer;
}

/* Hold the pool's lock, which it drops meanwhile. */
static void drop_kept_past(lt_device *device, Pool *pool, int64_t limit) {
  int64_t excess = pool->live + pool->kept - limit;
  if (excess <= 0 || !pool->kept) return;
  lock_release(&pool->lock);
  kept_drop(device, excess);
  evict(device, pool, 0);
  lock_acquire(&pool->lock);
}

/* NULL, with the thread's error unchanged, if there is no memory for them. */
static Pool *side_pools(Pool *pool) {
  if (pool->sides) return pool->sides;
  SavedError saved;
  error_save(&saved);
  Pool *none = NULL, *sides = memory_allocate_zeroed(SHARD_COUNT, sizeof *sides);
  error_restore(&saved);
  for (int i = 0; sides && i < SHARD_COUNT; i++)
    sides[i].is_staging = pool->is_staging;
  if (!atomic_compare_exchange_strong(&pool->sides, &none, sides)) memory_free(sides);
  return pool->sides;
}

/* Locks the part that this thread takes such a block from. */
static Pool *acquire_part(Pool *pool, int64_t capacity, int64_t limit) {
  if (capacity <= SMALL_BYTES && limit == max_bytes) {
    if (!has_met_another && lock_try_acquire(&pool->lock)) return pool;
    has_met_another = true;
    Pool *sides = side_pools(pool);
    if (sides) pool = &sides[shard_of_thread()];
  }
  lock_acquire(&pool->lock);
  return pool;
}

/* Empties the side pools' caches, and returns what is still live in them. */
static int64_t drain_sides(lt_device *device, Pool *pool) {
  int64_t live = 0;
  Pool *side;
  for (int i = 1; (side = pool_part(pool, i)); i++) {
    evict(device, side, 0);
    lock_acquire(&side->lock);
    live += side->live;
    lock_release(&side->lock);
  }
  return live;
}

Buffer *pool_take(lt_device *device, Pool *pool, int64_t bytes, bool must_be_idle) {
  if (device_check_health(device) != LT_OK) return NULL;
  int64_t capacity = capacity_for(pool, min_i64(bytes, 2 * max_bytes)), limit = limit_of(pool);
  if (limit != max_bytes) limit -= drain_sides(device, pool);
  pool = acquire_part(pool, capacity, limit);
  if (capacity > limit - pool->live) {
    lock_release(&pool->lock);
    report_no_memory(device, pool, bytes);
    return NULL;
  }
  pool->live += capacity;
  drop_kept_past(device, pool, limit);
  bool is_time_to_sweep = ++pool->requests % STALE_REQUESTS == 0;
  Block *block = take_cached(device, pool, capacity, must_be_idle);
  if (block) {
    note_peak(pool);
    lock_release(&pool->lock);
  } else if (!(block = take_new(device, pool, capacity))) {
    if (error_status() == LT_ERROR_MEMORY) report_no_memory(device, pool, bytes);
    return NULL;
  }
  if (is_time_to_sweep) evict(device, pool, limit);
  return hand_out(block, bytes, false);
}

Buffer *pool_take_kept(lt_device *device, Pool *pool, int64_t bytes) {
  int64_t capacity = capacity_for(pool, bytes);
  int64_t limit = min_i64(limit_of(pool), (int64_t)(device->properties.maxMemAllocSize / 2));
  lock_acquire(&pool->lock);
  bool has_room = capacity <= limit - pool->live - pool->kept;
  Block *block = has_room ? take_cached(device, pool, capacity, false) : NULL;
  if (has_room) pool->kept += capacity;
  int64_t reserve = reserve_of(pool);
  lock_release(&pool->lock);
  if (!has_room) return NULL;
  if (block || (block = make_block(device, pool, capacity, reserve)))
    return hand_out(block, bytes, true);
  lock_acquire(&pool->lock);
  pool->kept -= capacity;
  lock_release(&pool->lock);
  return NULL;
}

void pool_put_back(Block *block) {
  Pool *pool = block->pool;
  lock_acquire(&pool->lock);
  *(block->is_kept ? &pool->kept : &pool->live) -= block->capacity;
  pool->cached += block->capacity;
  block->cached_at = pool->requests;
  list_push(&pool->all, IN_ALL, block);
  list_push(class_of(pool, block->capacity), IN_CLASS, block);
  lock_release(&pool->lock);
}

/* The caller goes back to the pool itself, so by itself it gets an exact peak. */
void pool_reset_peak(Pool *pool) {
  has_met_another = false;
  Pool *part;
  for (int i = 0; (part = pool_part(pool, i)); i++) {
    lock_acquire(&part->lock);
    part->peak = part->live;
    lock_release(&part->lock);
  }
}
