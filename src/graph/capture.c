/* The graph's side of capturing a program. */
#include "graph/capture.h"

enum { FIRST_CAPACITY = 16 };

lt_status capture_start(Thread *thread) {
  static _Atomic uint64_t captures_started;
  Tape *tape = memory_allocate_zeroed(1, sizeof *tape);
  thread->capture = tape ? memory_allocate_zeroed(1, sizeof *thread->capture) : NULL;
  if (!thread->capture) {
    memory_free(tape);
    return LT_ERROR_MEMORY;
  }
  tape->is_of_capture = true;
  thread->capture->outer_tape = thread->tape;
  thread->tape = tape;
  thread->capture->id = ++captures_started;
  return LT_OK;
}

Capture *capture_stop(Thread *thread) {
  Capture *capture = thread->capture;
  thread->capture = NULL;
  growth_cancel_cut(&thread->growth);
  if (!capture) return NULL;
  Tape *tape = thread->tape;
  thread->tape = capture->outer_tape;
  tape_free(tape);
  return capture;
}

void capture_free(Capture *capture) {
  if (!capture) return;
  for (int32_t i = 0; i < capture->binding_count; i++) {
    tensor_release_storage(capture->bindings[i].original);
    tensor_release_storage(capture->bindings[i].shadow);
    node_release(capture->bindings[i].stand_in);
  }
  memory_free(capture->bindings);
  memory_free(capture->table);
  memory_free(capture->parameters);
  memory_free(capture);
}

/* The entry of the table that holds `original`, or would. */
static int32_t *table_entry(const Capture *capture, const Storage *original) {
  size_t mask = 2 * capture->capacity - 1;
  size_t at = hash_bytes(&original, sizeof original).low64 & mask;
  while (capture->table[at] && capture->bindings[capture->table[at] - 1].original != original)
    at = (at + 1) & mask;
  return &capture->table[at];
}

static bool grow(Capture *capture) {
  size_t capacity = capture->capacity ? 2 * capture->capacity : FIRST_CAPACITY;
  Binding *bindings = memory_resize(capture->bindings, capacity, sizeof *bindings);
  if (!bindings) return false;
  capture->bindings = bindings;
  int32_t *table = memory_allocate_zeroed(2 * capacity, sizeof *table);
  if (!table) return false;
  memory_free(capture->table);
  capture->table = table;
  capture->capacity = capacity;
  for (int32_t i = 0; i < capture->binding_count; i++)
    if (bindings[i].is_listed) *table_entry(capture, bindings[i].original) = i + 1;
  return true;
}

int32_t capture_find(const Capture *capture, const Storage *original) {
  return capture->table ? *table_entry(capture, original) - 1 : -1;
}

int32_t capture_bind(Capture *capture, Storage *original, const int64_t *shape, int rank,
                     bool is_listed) {
  if ((size_t)capture->binding_count == capture->capacity && !grow(capture)) return -1;
  Node *stand_in =
      node_from_buffer(NULL, original->node->dtype, shape, rank, original->node->device);
  lt_tensor *shadow = tensor_from_node(stand_in);
  if (!shadow) return -1;
  stand_in->attribute = (uint64_t)capture->binding_count;
  stand_in->verdict = verdict_retain(&verdict_captured);
  capture->bindings[capture->binding_count++] = (Binding){.original = storage_retain(original),
                                                          .shadow = storage_retain(shadow->storage),
                                                          .stand_in = node_retain(stand_in),
                                                          .is_listed = is_listed};
  shadow->storage->binding = capture->binding_count;
  tensor_release(shadow);
  if (is_listed) *table_entry(capture, original) = capture->binding_count;
  return capture->binding_count - 1;
}

Storage *capture_shadow(Capture *capture, Storage *original) {
  int32_t index = capture_find(capture, original);
  if (index < 0)
    index = capture_bind(capture, original, original->node->extents, original->node->rank, true);
  if (index < 0) return NULL;
  capture->bindings[index].is_reached = true;
  return capture->bindings[index].shadow;
}
