/* Buffers, from a device's pool or around foreign memory. */
#include "runtime/device_state.h"
#include "runtime/kept.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/memory.h"

Buffer *buffer_allocate(lt_device *device, int64_t bytes) {
  return pool_take(device, &device->memory, bytes, false);
}

Buffer *buffer_allocate_idle(lt_device *device, int64_t bytes) {
  return pool_take(device, &device->memory, bytes, true);
}

Buffer *buffer_allocate_kept(lt_device *device, int64_t bytes) {
  SavedError saved;
  error_save(&saved);
  Buffer *buffer = pool_take_kept(device, &device->memory, bytes);
  error_restore(&saved);
  return buffer;
}

Buffer *buffer_wrap(lt_device *device, void *address, int64_t bytes, bool is_read_only,
                    void (*deleter)(void *context), void *context) {
  Block *block = memory_allocate(sizeof *block);
  if (!block) return NULL;
  *block = (Block){{1, device, address, bytes, .is_foreign = true, .is_read_only = is_read_only},
                   .deleter = deleter,
                   .deleter_context = context};
  return &block->buffer;
}

/* Foreign blocks that their device is done with. */
static Lock lock;
static Deferred *_Atomic finished;

static void note_finished(Deferred *deferred) {
  lock_acquire(&lock);
  deferred->next = finished;
  finished = deferred;
  lock_release(&lock);
}

void buffer_run_deleters(void) {
  if (!atomic_load_explicit(&finished, memory_order_relaxed)) return;
  DEFER_CANCELLATION();
  lock_acquire(&lock);
  Deferred *deferred = atomic_exchange(&finished, NULL);
  lock_release(&lock);
  while (deferred) {
    Block *block = block_of(deferred);
    deferred = deferred->next;
    if (block->deleter) block->deleter(block->deleter_context);
    memory_free(block);
  }
}

void buffer_destroy(Buffer *buffer) {
  Block *block = (Block *)buffer;
  kept_forget(buffer);
  if (block->pool) {
    pool_put_back(block);
    return;
  }
  block->deferred = (Deferred){note_finished, ticket_load(&buffer->last_use)};
  work_defer(buffer->device, &block->deferred);
  buffer_run_deleters();
}

lt_status buffer_wait(Buffer *buffer) {
  lt_status status = work_wait(buffer->device, ticket_load(&buffer->last_use));
  buffer_run_deleters();
  return status;
}

MemoryFigures buffer_figures(lt_device *device) {
  MemoryFigures figures = {.device = device->name};
  Pool *pool;
  for (int i = 0; (pool = pool_part(&device->memory, i)); i++) {
    lock_acquire(&pool->lock);
    figures.live += pool->live;
    figures.cached += pool->cached + pool->kept;
    figures.peak += pool->peak;
    lock_release(&pool->lock);
  }
  return figures;
}

void buffer_reset_peak(lt_device *device) {
  pool_reset_peak(&device->memory);
}
