/* Checks a graph against the rules of ir/prim.h. */
#include "lowering/rewrite/rewrite.h"

#include "ir/verify.h"

void rewrite_verify(Arena *arena, const Graph *graph, const char *pass) {
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    const char *rule = verify_structure(graph, index);
    if (rule)
      arena_fail(arena, LT_ERROR_COMPILE, "malformed graph after %s: %%%d (%s): %s", pass, index,
                 prim_name(node->prim, node->attribute), rule);
  }
}
