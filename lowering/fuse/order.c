/* Orders the nodes so that updates can happen in place.
 *
 * An update whose base has other consumers starts a new wave, and so waits for everything that does
 * not depend on such an update. Within a wave the graph's own order stands.
 *
 * Waves would upset the program order of a large graph, which has the readers first already. There
 * only a view moves: to before the update of what it shows, so that it can be copied out. */
#include "lowering/fuse/fuser.h"

static int32_t wave_of(const Fuser *fuser, const int32_t *waves, const GraphNode *node) {
  int32_t wave = 0;
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    if (waves[node->operands[i]] > wave) wave = waves[node->operands[i]];
  return wave +
         (prim_writes_into_base(node->prim) && fuser->states[node->operands[0]].consumers > 1);
}

static int32_t turn_in_program(const Fuser *fuser, int32_t index) {
  const GraphNode *node = &fuser->graph->nodes[index];
  int32_t updater = node->prim == PRIM_VIEW ? fuser->states[node->operands[0]].updater : NONE;
  return updater != NONE && updater < index ? updater - 1 : index;
}

void fuser_order_nodes(Fuser *fuser) {
  int32_t count = fuser->graph->count;
  int32_t *waves = arena_allocate(fuser->arena, count, sizeof *waves);
  int32_t *starts = arena_allocate(fuser->arena, count + 1, sizeof *starts);
  for (int32_t index = 0; index < count; index++) {
    waves[index] = fuser->is_large ? turn_in_program(fuser, index)
                                   : wave_of(fuser, waves, &fuser->graph->nodes[index]);
    starts[waves[index] + 1]++;
  }
  for (int32_t wave = 1; wave < count; wave++)
    starts[wave] += starts[wave - 1];

  fuser->order = arena_allocate(fuser->arena, count, sizeof *fuser->order);
  for (int32_t index = 0; index < count; index++) {
    fuser->states[index].position = starts[waves[index]]++;
    fuser->order[fuser->states[index].position] = index;
  }
}
