/* lt_file_program: a saved program's graph, its weights and its kernels. */
#include "files/entries.h"
#include "files/failure.h"
#include "files/program/kernel_sets.h"
#include "files/program/rebuild.h"
#include "graph/shape.h"
#include "support/cancellation.h"
#include "support/error.h"
#include "support/parallel.h"

/* Hashing this much takes several times as long as starting a thread. */
enum { HASHED_BYTES_PER_THREAD = 4 << 20 };

typedef struct Load {
  Arena arena;
  const lt_file *file;
  Entry *entry;
  lt_device *device;
  uint32_t flags;
  SavedGraph saved;
  lt_tensor **weights;         /* by node. The file owns them */
  _Atomic int32_t next_hashed; /* a node */
} Load;

static Entry *weight_of(const Load *load, int32_t node) {
  const char *name = load->saved.nodes[node].weight;
  return name ? contents_find(load->file, name) : NULL;
}

static void hash_some_weights(void *context, int part) {
  (void)part;
  Load *load = context;
  for (int32_t node; (node = load->next_hashed++) < load->saved.graph.count;) {
    Entry *entry = weight_of(load, node);
    if (entry) manifest_is_intact(entry);
  }
}

/* On several threads. Each entry remembers that it is intact, for load_weight. */
static void hash_weights(Load *load) {
  int64_t bytes = 0;
  for (int32_t node = 0; node < load->saved.graph.count; node++) {
    const Entry *entry = weight_of(load, node);
    if (entry && !entry->is_intact) bytes += entry->bytes;
  }
  int64_t parts = bytes / HASHED_BYTES_PER_THREAD;
  if (parts > 1) parallel_run((int)min_i64(parts, parallel_width()), hash_some_weights, load);
}

static lt_tensor *load_weight(Load *load, const GraphNode *node, const char *name) {
  Entry *entry = contents_find(load->file, name);
  if (!entry || entry->kind != LT_ENTRY_TENSOR || entry->dtype != node->dtype ||
      shape_size(entry->shape, entry->rank) != graph_size(node))
    arena_fail(&load->arena, LT_ERROR_FORMAT, "its weight " QUOTED " is not %s %s", name,
               dtype_name(node->dtype), shape_text(node->shape, node->rank).text);
  if (!(load->flags & LT_LOAD_UNCHECKED_WEIGHTS) && !manifest_is_intact(entry))
    arena_fail(&load->arena, LT_ERROR_FORMAT,
               "its weight " QUOTED " is damaged: it does not match its hash", name);
  lt_tensor *tensor = entries_shared_tensor(entry, load->device);
  if (!tensor) failure_unwind(&load->arena);
  return tensor;
}

static void read_graph_and_weights(void *context) {
  Load *load = context;
  SavedGraph *saved = &load->saved;
  *saved = graph_read_entry(&load->arena, load->entry);
  if (!(load->flags & LT_LOAD_NATIVE_CODE)) graph_find_unbounded(&load->arena, saved);
  if (!(load->flags & LT_LOAD_UNCHECKED_WEIGHTS)) hash_weights(load);
  load->weights = arena_allocate(&load->arena, saved->graph.count, sizeof *load->weights);
  for (int32_t i = 0; i < saved->graph.count; i++)
    if (saved->nodes[i].weight)
      load->weights[i] = load_weight(load, &saved->graph.nodes[i], saved->nodes[i].weight);
}

static lt_program *load_program(Load *load) {
  if (load->flags & ~(uint32_t)(LT_LOAD_NATIVE_CODE | LT_LOAD_UNCHECKED_WEIGHTS)) {
    error_set(LT_ERROR_ARGUMENT, "the flags %#x are unknown", load->flags);
    return NULL;
  }
  Thread *thread = thread_get();
  if (!thread || (!load->device && !(load->device = device_default()))) return NULL;
  if (thread->capture) {
    error_set(LT_ERROR_STATE, "cannot load while a program is being captured");
    return NULL;
  }
  if (json_arena_run(&load->arena, read_graph_and_weights, load) != LT_OK) return NULL;
  FileKernels kernels = kernel_sets_source(load->file, load->flags & LT_LOAD_NATIVE_CODE);
  return rebuild_program(thread, &load->saved, load->weights, load->device, &kernels.source);
}

lt_program *lt_file_program(const lt_file *file, const char *name, lt_device *device,
                            uint32_t flags) {
  DEFER_CANCELLATION();
  Load load = {.file = file,
               .entry = entries_find(__func__, file, name, LT_ENTRY_PROGRAM),
               .device = device,
               .flags = flags};
  if (!load.entry) return NULL;
  SavedError earlier;
  error_save(&earlier);
  lt_program *program = load_program(&load);
  arena_free(&load.arena);
  if (program) {
    error_restore(&earlier);
    return program;
  }
  error_set(error_status(), QUOTED ": %s", name, error_message());
  failure_name_path(file->path);
  failure_finish(__func__);
  return NULL;
}
