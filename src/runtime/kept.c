/* The entries that are kept on buffers. */
#include "runtime/kept.h"

#include "support/error.h"
#include "support/list.h"
#include "support/lock.h"
#include "support/memory.h"

/* Ever new views of one buffer must not pile up entries. One buffer can hold all of a model's
 * weights, and transforms make up to four times what they read. */
enum { MOST_ENTRIES = 1024, MOST_GROWTH = 8, FREE_GROWTH_BYTES = 1 << 20 };

typedef struct Kept {
  KeptKey key;
  Buffer *buffer; /* NULL if it has only been asked for */
  bool is_being_filled;
  struct Kept *next; /* of the same source, the latest used first */
  Link in_use_order; /* while it has a buffer */
} Kept;

static Lock lock;
static Link use_order = {&use_order, &use_order}; /* the longest unused first */
static uint64_t last_version;

uint64_t kept_version(Buffer *buffer) {
  if (buffer_is_exposed(buffer)) return 0;
  if (buffer->version) return buffer->version;
  lock_acquire(&lock);
  if (!buffer->version) buffer->version = ++last_version;
  lock_release(&lock);
  return buffer->version;
}

/* A kept buffer is never a source, so releasing it does not come back for the lock. */
static void empty(Kept *entry) {
  list_remove(&entry->in_use_order);
  buffer_release(entry->buffer);
  entry->buffer = NULL;
}

static void free_from(Kept **link) {
  for (Kept *entry; (entry = *link); memory_free(entry)) {
    *link = entry->next;
    empty(entry);
  }
}

static void bound_entries(Buffer *source) {
  Kept **link = &source->kept->next;
  int64_t room = MOST_GROWTH * source->bytes + FREE_GROWTH_BYTES;
  for (int count = 1; *link && count < MOST_ENTRIES && room > 0; count++, link = &(*link)->next)
    room -= (*link)->buffer ? (*link)->buffer->bytes : 0;
  free_from(link);
}

/* Moves the entry to the front of its source's. NULL if there is none. */
static Kept *look_up(const KeptKey *key) {
  Kept **link = &key->source->kept;
  while (*link && !hash_equal((*link)->key.recipe, key->recipe))
    link = &(*link)->next;
  Kept *entry = *link;
  if (!entry) return NULL;
  *link = entry->next;
  entry->next = key->source->kept;
  return key->source->kept = entry;
}

/* With no memory for the note, the run goes on without it. */
static void note_request(const KeptKey *key) {
  SavedError saved;
  error_save(&saved);
  Kept *entry = memory_allocate(sizeof *entry);
  error_restore(&saved);
  if (!entry) return;
  *entry = (Kept){*key, .next = key->source->kept};
  list_init(&entry->in_use_order);
  key->source->kept = entry;
  bound_entries(key->source);
}

static void mark_used(Kept *entry) {
  list_remove(&entry->in_use_order);
  list_append(&use_order, &entry->in_use_order);
}

Buffer *kept_find(const KeptKey *key, bool *must_fill) {
  Buffer *found = NULL;
  *must_fill = false;
  lock_acquire(&lock);
  Kept *entry = look_up(key);
  if (!entry) {
    note_request(key);
  } else if (!hash_equal(entry->key.state, key->state)) {
    empty(entry);
    entry->is_being_filled = false;
    entry->key = *key;
  } else if (entry->buffer) {
    found = buffer_retain(entry->buffer);
    mark_used(entry);
  } else {
    *must_fill = !entry->is_being_filled;
    entry->is_being_filled = true;
  }
  lock_release(&lock);
  return found;
}

void kept_store(const KeptKey *key, Buffer *buffer) {
  lock_acquire(&lock);
  Kept *entry = look_up(key);
  bool is_wanted = entry && !entry->buffer && hash_equal(entry->key.state, key->state);
  if (is_wanted) entry->is_being_filled = false;
  if (is_wanted && buffer) {
    entry->buffer = buffer_retain(buffer);
    mark_used(entry);
    bound_entries(key->source);
  }
  lock_release(&lock);
}

void kept_forget_entries(Buffer *source) {
  lock_acquire(&lock);
  source->version = 0;
  free_from(&source->kept);
  lock_release(&lock);
}

void kept_drop(const lt_device *device, int64_t bytes) {
  lock_acquire(&lock);
  for (Link *link = use_order.next, *next; link != &use_order && bytes > 0; link = next) {
    next = link->next;
    Kept *entry = CONTAINER_OF(link, Kept, in_use_order);
    if (entry->buffer->device != device) continue;
    bytes -= entry->buffer->bytes;
    empty(entry);
  }
  lock_release(&lock);
}
