/* Runs a flat graph outside node_lock. */
#include "executor/claimed_run.h"

#include "executor/faults.h"

typedef struct Claim {
  const Flat *flat;
  const Plan *plan;
  Node **garbage;
  Blame *blames;
  bool has_outputs;
} Claim;

/* Another run may store such a node, or be the last but this one to use it. */
static bool is_shared(const FlatNode *entry) {
  return entry->is_wanted && !entry->is_output;
}

void claimed_run_begin(Flat *flat, const Thread *thread) {
  for (const FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++) {
    if (entry->is_output) node_set_claimed(entry->node, true);
    if (!is_shared(entry)) continue;
    node_retain(entry->node);
    if (node_prim(entry->node) == PRIM_INPUT) continue;
    /* What stays pending now starts from stored values, so it is young again. */
    entry->node->was_computed = entry->node->operands[0] != NULL;
    node_set_age(entry->node, &thread->growth, 0);
  }
}

static Buffer *lend_input(void *context, int32_t node) {
  return ((const Claim *)context)->flat->nodes[node].node->buffer;
}

static CheckSite *lend_site(void *context, int32_t node) {
  return ((const Claim *)context)->flat->nodes[node].node->site;
}

/* The kernels have pushed the nodes out of the cache. Freeing would miss on one after another. */
static void prefetch_nodes(const Flat *flat) {
  for (int32_t i = 0; i < flat->count; i++)
    memory_prefetch(flat->nodes[i].node, offsetof(Node, verdict_index));
}

/* This frees only earlier nodes, so the later outputs are still there. */
static void take_output(void *context, int32_t index, Buffer *buffer, Verdict *verdict,
                        int32_t verdict_index) {
  Claim *claim = context;
  if (index == 0) prefetch_nodes(claim->flat);
  int32_t node = claim->plan->outputs[index].node;
  if (buffer && claim->blames && claim->blames[node].verdict) {
    verdict_release(verdict);
    verdict = verdict_retain(claim->blames[node].verdict);
    verdict_index = claim->blames[node].index;
  }
  node_resolve(claim->flat->nodes[node].node, buffer, verdict, verdict_index, claim->garbage);
  claim->has_outputs = true;
}

/* In order, as a node is safe only while the claims on its users last. */
static void give_up(const Flat *flat) {
  for (int32_t i = 0; i < flat->count; i++)
    if (flat->nodes[i].is_output) node_set_claimed(flat->nodes[i].node, false);
}

lt_status claimed_run_finish(const Flat *flat, Run *run, Node **garbage) {
  Claim claim = {flat, &run->compiled->plan, garbage};
  run->input = lend_input;
  run->site = lend_site;
  run->output = take_output;
  run->context = &claim;
  run->scalars = flat->scalars;
  run->ops = flat->ops;
  lt_status status = faults_inherit(flat, &run->compiled->graph, &claim.blames);
  if (status == LT_OK) status = run_start(run);
  faults_free_blames(claim.blames, flat->count);
  run->context = NULL;
  if (!claim.has_outputs) give_up(flat);
  for (const FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++)
    if (is_shared(entry)) node_release_later(entry->node, garbage);
  return status;
}
