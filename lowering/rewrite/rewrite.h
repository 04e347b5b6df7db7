/* The rewrite stage: passes over the whole graph, between the executor and the fuser.
 *
 * Each pass makes a new graph with the same inputs, and the same elements in its outputs. A node's
 * `origin` names the node of the executor's graph that it stands for. The value of a scalar is in
 * no key, so no pass knows it, and two scalars are never equal. */
#pragma once

#include "ir/graph.h"
#include "lowering/target.h"
#include "support/arena.h"
#include "support/text.h"

/* Runs the passes, and verifies what each makes. `dump`, if not NULL, gets every graph. */
Graph rewrite_graph(Arena *arena, const Graph *graph, const Target *target, Text *dump);

/* The passes, in their order. They may leave nodes that lead to no output. */
Graph rewrite_views(Arena *arena, const Graph *graph);
Graph rewrite_repeats(Arena *arena, const Graph *graph);
Graph rewrite_common_subexpressions(Arena *arena, const Graph *graph);
Graph rewrite_concatenations(Arena *arena, const Graph *graph);
Graph rewrite_weights(Arena *arena, const Graph *graph);
Graph rewrite_layouts(Arena *arena, const Graph *graph, const Target *target);
Graph rewrite_channel_groups(Arena *arena, const Graph *graph);
Graph rewrite_paddings(Arena *arena, const Graph *graph);
Graph rewrite_outputs(Arena *arena, const Graph *graph);
Graph rewrite_constants(Arena *arena, const Graph *graph);

/* The constant that a node pads its values with, or NULL. */
const GraphNode *rewrite_constant_margin(const Graph *graph, const GraphNode *node);

/* Of a node with a layout: the axes of stride 0, which include those of extent 1. */
uint32_t rewrite_still_axes(const GraphNode *node);

/* Gives a node the strides and the offset of a layout. An axis of extent 1 gets the stride 0. */
void rewrite_set_layout(Arena *arena, GraphNode *node, const Layout *layout);

/* Fails the arena unless the graph keeps the rules of ir/prim.h. `pass` is for the message. */
void rewrite_verify(Arena *arena, const Graph *graph, const char *pass);
