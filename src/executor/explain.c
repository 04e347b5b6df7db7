/* The explain mode. */
#include "executor/explain.h"

#include "executor/difference.h"
#include "graph/shape.h"
#include "metrics/log.h"
#include "support/cancellation.h"
#include "support/error.h"

#include <string.h>

enum { LOCATION_CAPACITY = 512 };

static struct {
  Lock lock;
  lt_location_callback callback;
  void *context;
} location;

void explain_set_location_callback(lt_location_callback callback, void *context) {
  lock_acquire(&location.lock);
  location.callback = callback;
  location.context = context;
  lock_release(&location.lock);
}

static void append_place(Text *line) {
  DEFER_CANCELLATION();
  labels_print(&thread_current->labels, line);

  lock_acquire(&location.lock);
  lt_location_callback callback = location.callback;
  void *context = location.context;
  lock_release(&location.lock);
  char place[LOCATION_CAPACITY] = "";
  if (callback) callback(place, sizeof place, context);
  if (place[0]) text_printf(line, "; at %.*s", LOCATION_CAPACITY - 1, place);
}

static void finish(Text *line) {
  append_place(line);
  for (size_t at = 0; at < line->length; at++)
    if (line->data[at] == '\n' || line->data[at] == '\r') line->data[at] = ' ';
  log_line(LOG_EXPLAIN, "%s", text_string(line));
  text_free(line);
}

typedef struct Search {
  const CompiledPlan *made;
  CompiledPlan *nearest;
  double likeness;
} Search;

/* The cache has a reference to each entry, so the release here frees nothing. */
static void consider(void *context, CacheEntry *entry) {
  Search *search = context;
  const CompiledPlan *plan = (const CompiledPlan *)entry;
  if (plan == search->made || !plan->kernels.is_ready) return;
  double likeness = difference_likeness(plan, search->made);
  if (likeness <= search->likeness) return;
  cache_entry_retain(entry);
  compiled_release(search->nearest);
  *search = (Search){search->made, (CompiledPlan *)entry, likeness};
}

void explain_new_plan(MemoryCache *plans, const CompiledPlan *made, int32_t kernels_compiled,
                      const char *cause) {
  Text line = {0};
  if (kernels_compiled)
    text_printf(&line, "compile of %d kernel%s", kernels_compiled,
                kernels_compiled == 1 ? "" : "s");
  else
    text_printf(&line, "new plan");
  text_printf(&line, " for %s (%d nodes): ", cause, made->graph.count);
  Search search = {made};
  memory_cache_visit(plans, consider, &search);
  if (search.nearest)
    difference_describe(search.nearest, made, &line);
  else
    text_printf(&line, "no graph like it has run");
  compiled_release(search.nearest);
  finish(&line);
}

void explain_forced_sync(const lt_tensor *tensor, const char *cause) {
  Text line = {0};
  text_printf(&line, "forced sync by %s: it needs the values of %s %s", cause,
              dtype_name(tensor->dtype),
              shape_text(tensor->layout.shape, tensor->layout.rank).text);
  const Node *node = tensor->storage->node;
  if (node_is_pending(node)) text_printf(&line, ", pending from lt_%s", node->op);
  finish(&line);
}

void explain_fallback(const char *op, const lt_device *device) {
  if (!log_enabled(LOG_EXPLAIN)) return;
  Text line = {0};
  text_printf(&line, "fallback of lt_%s to the host: %s has no float64", op, device_name(device));
  finish(&line);
}

void explain_aten_fallback(const char *op) {
  if (!log_enabled(LOG_EXPLAIN) || !thread_get()) return;
  Text line = {0};
  text_printf(&line, "fallback of %s to the CPU: it has no lowering for these arguments", op);
  finish(&line);
}
