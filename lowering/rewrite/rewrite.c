/* Runs the passes of the rewrite stage. */
#include "lowering/rewrite/rewrite.h"

#include "ir/print.h"
#include "support/integers.h"

static const struct {
  const char *name;
  Graph (*run)(Arena *arena, const Graph *graph);
  bool is_for_cpu; /* it serves only the CPU's schedules */
  Graph (*run_for)(Arena *arena, const Graph *graph, const Target *target); /* in place of `run` */
} passes[] = {
    {"views", rewrite_views},
    {"repeats", rewrite_repeats, .is_for_cpu = true},
    {"common subexpressions", rewrite_common_subexpressions},
    {"concatenations", rewrite_concatenations},
    {"weights", rewrite_weights, .is_for_cpu = true},
    {"layouts", .run_for = rewrite_layouts, .is_for_cpu = true},
    {"channel groups", rewrite_channel_groups, .is_for_cpu = true},
    {"paddings", rewrite_paddings, .is_for_cpu = true},
    {"outputs", rewrite_outputs},
    {"constants", rewrite_constants},
};

uint32_t rewrite_still_axes(const GraphNode *node) {
  uint32_t axes = 0;
  for (int axis = 0; axis < node->rank; axis++)
    axes |= (uint32_t)(node->strides[axis] == 0 || node->shape[axis] == 1) << axis;
  return axes;
}

void rewrite_set_layout(Arena *arena, GraphNode *node, const Layout *layout) {
  int64_t *strides = arena_allocate(arena, layout->rank, sizeof *strides);
  for (int axis = 0; axis < layout->rank; axis++)
    strides[axis] = layout->shape[axis] == 1 ? 0 : layout->strides[axis];
  node->strides = strides;
  node->offset = layout->offset;
}

/* In place: the nodes are a pass's own copy. */
static Graph drop_dead_nodes(Arena *arena, const Graph *graph) {
  bool *is_live = arena_allocate(arena, graph->count, sizeof *is_live);
  int32_t live = 0;
  for (int32_t index = graph->count - 1; index >= 0; index--) {
    const GraphNode *node = &graph->nodes[index];
    live += is_live[index] |= node->is_output;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      is_live[node->operands[i]] |= is_live[index];
  }
  if (live == graph->count) return *graph;

  GraphNode *nodes = (GraphNode *)graph->nodes, *node = nodes;
  int32_t *moved = arena_allocate(arena, graph->count, sizeof *moved);
  for (int32_t index = 0; index < graph->count; index++) {
    if (!is_live[index]) continue;
    *node = graph->nodes[index];
    for (int i = 0; i < prim_table[node->prim].operand_count; i++)
      node->operands[i] = moved[node->operands[i]];
    moved[index] = (int32_t)(node++ - nodes);
  }
  return (Graph){nodes, live};
}

static void print(const Graph *graph, const char *title, Text *dump) {
  if (!dump) return;
  text_printf(dump, "# %s\n", title);
  for (int32_t index = 0; index < graph->count; index++) {
    graph_print_node(graph, index, &(NodeStyle){.before_type = " : "}, dump);
    text_printf(dump, "%s\n", graph_node_role(&graph->nodes[index]));
  }
}

Graph rewrite_graph(Arena *arena, const Graph *graph, const Target *target, Text *dump) {
  GraphNode *nodes = arena_copy(arena, graph->nodes, graph->count, sizeof *nodes);
  for (int32_t index = 0; index < graph->count; index++)
    nodes[index].origin = index;
  Graph current = {nodes, graph->count};
  print(&current, "recorded", dump);
  rewrite_verify(arena, &current, "recording");
  for (size_t i = 0; i < COUNT_OF(passes); i++) {
    if (passes[i].is_for_cpu && target->kind != TARGET_CPU) continue;
    Arena before = *arena;
    Graph next =
        passes[i].run ? passes[i].run(arena, &current) : passes[i].run_for(arena, &current, target);
    if (next.nodes == current.nodes) {
      arena_rewind(arena, &before);
      continue;
    }
    current = drop_dead_nodes(arena, &next);
    print(&current, passes[i].name, dump);
    rewrite_verify(arena, &current, passes[i].name);
  }
  return current;
}
