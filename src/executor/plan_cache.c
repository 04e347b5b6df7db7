/* The plan cache. */
#include "executor/plan_cache.h"

#include "executor/explain.h"
#include "metrics/counter.h"
#include "metrics/log.h"
#include "metrics/metric.h"
#include "runtime/dump.h"
#include "support/error.h"

#include <string.h>

static MemoryCache plans = {.max_entries = 1024, .max_bytes = 64 << 20};

CompiledPlan *compiled_find(Hash hash) {
  return (CompiledPlan *)memory_cache_find(&plans, hash);
}

static void destroy(CacheEntry *entry) {
  CompiledPlan *compiled = (CompiledPlan *)entry;
  kernels_free(&compiled->kernels, &compiled->plan);
  memory_free(compiled->recipes);
  plan_free(&compiled->plan);
  memory_free(compiled);
}

/* The graph, its ops and its key follow the struct in one block. */
CompiledPlan *compiled_draft(const Flat *flat) {
  size_t count = (size_t)flat->count;
  size_t bytes =
      sizeof(CompiledPlan) + count * (sizeof(GraphNode) + sizeof(char *)) + flat->key_bytes;
  CompiledPlan *draft = memory_allocate(bytes);
  if (!draft) return NULL;
  GraphNode *nodes = (GraphNode *)(draft + 1);
  const char **ops = memcpy(nodes + count, flat->ops, count * sizeof *ops);
  flat_read_key(memcpy(ops + count, flat->key, flat->key_bytes), flat->count, nodes);
  *draft = (CompiledPlan){.entry = {.destroy = destroy, .bytes = (int64_t)bytes, .references = 1},
                          .device = flat->device,
                          .runner = flat->device,
                          .graph = {nodes, flat->count},
                          .ops = ops,
                          .allows_winograd = flat->allows_winograd,
                          .allows_bfloat16_dots = flat->allows_bfloat16_dots};
  return draft;
}

Target compiled_target(const CompiledPlan *compiled, const Target *target) {
  Target settled = *target;
  settled.allows_winograd = compiled->allows_winograd;
  settled.allows_bfloat16_dots = compiled->allows_bfloat16_dots;
  return settled;
}

/* With no target, it takes that of the device that is to run the plan. */
static lt_status plan_draft(CompiledPlan *draft, const Target *given, PlanDump dump) {
  bool has_float64 = false;
  for (int32_t i = 0; i < draft->graph.count; i++) {
    has_float64 |= draft->graph.nodes[i].dtype == LT_FLOAT64;
    draft->has_donations |= draft->graph.nodes[i].is_donated;
  }
  if (has_float64 && !device_target(draft->device)->has_float64) draft->runner = device_cpu();
  if (!draft->runner) return error_status();
  Plan plan;
  Target target = compiled_target(draft, given ? given : device_target(draft->runner));
  lt_status status = plan_make(&draft->graph, &target, dump, &plan);
  if (status == LT_OK) draft->plan = plan;
  return status;
}

lt_status compiled_plan_draft(CompiledPlan *draft, PlanDump dump) {
  return plan_draft(draft, NULL, dump);
}

/* A plan's dump is named by its text, which is the same in every process. */
static lt_status plan_and_dump(CompiledPlan *draft) {
  Dump dump = {0};
  PlanDump texts = {dump_text(&dump, DUMP_GRAPHS), dump_text(&dump, DUMP_FUSIONS)};
  lt_status status = compiled_plan_draft(draft, texts);
  const Text *named = texts.graphs ? texts.graphs : texts.fusions;
  if (!named) return status;
  char name[sizeof "plan_01234567"];
  snprintf(name, sizeof name, "plan_%08x", (uint32_t)hash_bytes(named->data, named->length).low64);
  int error = dump_finish(&dump, name);
  if (error)
    log_line(LOG_WARNING, "LT_DUMP_DIR: cannot write %s: %s", name, strerrordesc_np(error));
  return status;
}

/* A recipe is of one target, and a saved program can bring another. */
static lt_status hash_recipes(CompiledPlan *draft, const Target *target) {
  Hash seed = hash_bytes(target, TARGET_HASHED_BYTES);
  const Plan *plan = &draft->plan;
  if (!plan->derivation_count) return LT_OK;
  draft->recipes = memory_resize(NULL, (size_t)plan->derivation_count, sizeof *draft->recipes);
  if (!draft->recipes) return LT_ERROR_MEMORY;
  for (int32_t i = 0; i < plan->derivation_count; i++)
    draft->recipes[i] =
        hash_join(seed, hash_bytes(plan->derivations[i].recipe, plan->derivations[i].recipe_bytes));
  return LT_OK;
}

CompiledPlan *compiled_plan_for(CompiledPlan *draft, const Target *target) {
  if (!draft ||
      (plan_draft(draft, target, (PlanDump){0}) == LT_OK && hash_recipes(draft, target) == LT_OK))
    return draft;
  compiled_release(draft);
  return NULL;
}

static int64_t estimate_time(const Graph *graph) {
  enum { COST_PER_NANOSECOND = 4, PRODUCTS_PER_NANOSECOND = 16 };
  double time = 0;
  for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++) {
    const GraphNode *domain =
        prim_works_along_axes(node->prim) ? &graph->nodes[node->operands[0]] : node;
    double cost = (double)graph_size(domain) * prim_table[node->prim].cost;
    time += cost / (node->prim == PRIM_CONTRACT ? PRODUCTS_PER_NANOSECOND : COST_PER_NANOSECOND);
  }
  return time < 0x1p62 ? (int64_t)time : INT64_MAX;
}

/* It clears the pointer to the draft once the cache has that. */
static CacheEntry *build(void *context) {
  CompiledPlan **owner = context, *draft = *owner;
  if (plan_and_dump(draft) != LT_OK || hash_recipes(draft, device_target(draft->runner)) != LT_OK)
    return NULL;
  draft->rough_nanoseconds = estimate_time(&draft->graph);
  draft->entry.bytes += (int64_t)draft->plan.arena.bytes;
  *owner = NULL;
  return &draft->entry;
}

CompiledPlan *compiled_get(CompiledPlan *draft, Hash hash) {
  if (!draft) return NULL;
  CacheEntry *entry = memory_cache_get(&plans, hash, build, &draft);
  compiled_release(draft);
  return (CompiledPlan *)entry;
}

lt_status compiled_await(CompiledPlan *compiled, int64_t deadline, const char *cause,
                         bool *has_compiled) {
  static Counter new_plans = {"NewPlans"};
  KernelNews news;
  if (kernels_await(&compiled->kernels, compiled->runner, &compiled->plan, deadline, &news))
    return error_status();
  *has_compiled |= news.compiled > 0;
  if (!news.has_made_ready) return LT_OK;
  counter_add(&new_plans, 1);
  if (log_enabled(LOG_EXPLAIN)) explain_new_plan(&plans, compiled, news.compiled, cause);
  return LT_OK;
}

void compiled_count_run(const CompiledPlan *compiled, bool has_compiled) {
  static Counter cached = {"CachedCompile"}, uncached = {"UncachedCompile"};
  counter_add(has_compiled ? &uncached : &cached, 1);
  metric_record(METRIC_TENSORS_GRAPH_SIZE, compiled->graph.count);
}

void compiled_clear(void) {
  if (thread_current) thread_free_workbench(thread_current);
  memory_cache_clear(&plans);
}
