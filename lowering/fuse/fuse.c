/* Runs the passes of the fuser. */
#include "lowering/fuse/fuser.h"

static void survey_nodes(Fuser *fuser) {
  FusedGraph *result = &fuser->result;
  for (int32_t index = 0; index < fuser->graph->count; index++) {
    const GraphNode *node = &fuser->graph->nodes[index];
    NodeState *state = &fuser->states[index];
    state->size = graph_size(node);
    state->updater = state->last_reader = NONE;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
      NodeState *operand = &fuser->states[node->operands[i]];
      operand->last_consumer = index;
      if (i == 0 || node->operands[i] != node->operands[i - 1] || !prim_is_elementwise(node->prim))
        operand->consumers++;
    }
    if (prim_writes_into_base(node->prim)) fuser->states[node->operands[0]].updater = index;
    if (node->prim == PRIM_CHECK_INDEX)
      state->check = ARENA_PUSH(fuser->arena, result->checks, result->check_count, index);
  }
}

FusedGraph fuse_graph(Arena *arena, const Graph *graph, bool is_large) {
  Fuser fuser = {arena, graph, arena_allocate(arena, graph->count, sizeof *fuser.states), is_large};
  survey_nodes(&fuser);
  fuser_order_nodes(&fuser);
  fuser_find_decodings(&fuser);
  fuser_choose_roots(&fuser);
  fuser_inline_statements(&fuser);
  fuser_group_statements(&fuser);
  return fuser.result;
}
