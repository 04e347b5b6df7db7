/* The plan cache: from a graph's key to its plan and kernels, ready to launch. */
#pragma once

#include "cache/memory_cache.h"
#include "executor/flat.h"
#include "runtime/kernels.h"

typedef struct CompiledPlan {
  CacheEntry entry;
  lt_device *device; /* of the tensors */
  lt_device *runner; /* the same, or the CPU if that lacks float64 and the graph has it */
  Graph graph;
  const char **ops; /* of each node, in the graph that it was first made for */
  bool has_donations, allows_winograd, allows_bfloat16_dots;
  Plan plan;
  int64_t rough_nanoseconds; /* of a run on a CPU, to an order of magnitude */
  KernelSet kernels;
  Hash *recipes; /* of each derivation */
} CompiledPlan;

static inline Hash compiled_hash(const Flat *flat) {
  return hash_bytes(flat->key, flat->key_bytes);
}

/* A new reference, or NULL if it is not cached. */
CompiledPlan *compiled_find(Hash hash);

/* Copies the graph of a flat whose key is written, so that it can be planned with no lock held. */
CompiledPlan *compiled_draft(const Flat *flat);

/* Plans a draft, and compiles nothing. */
lt_status compiled_plan_draft(CompiledPlan *draft, PlanDump dump);

/* The target with the settings of the plan's key. */
Target compiled_target(const CompiledPlan *compiled, const Target *target);

/* Takes over a draft, and plans it for a target of the caller's, outside the cache. It has no
 * kernels yet. NULL on failure. */
CompiledPlan *compiled_plan_for(CompiledPlan *draft, const Target *target);

/* Takes over a draft. Returns a new reference to its plan, which this thread or another makes, or
 * NULL. Hold no lock. */
CompiledPlan *compiled_get(CompiledPlan *draft, Hash hash);

/* Waits for the plan's kernels, as kernels_await does. `cause` is for the explain mode. */
lt_status compiled_await(CompiledPlan *compiled, int64_t deadline, const char *cause,
                         bool *has_compiled);

/* NULL is fine. */
static inline void compiled_release(CompiledPlan *compiled) {
  if (compiled) cache_entry_release(&compiled->entry);
}

/* Counts a run as one that did or did not have to compile a kernel. */
void compiled_count_run(const CompiledPlan *compiled, bool has_compiled);

/* Empties the cache, and this thread's workbench. */
void compiled_clear(void);
