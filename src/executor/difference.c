/* How two graphs differ. */
#include "executor/difference.h"

#include "graph/shape.h"
#include "support/integers.h"

#include <inttypes.h>
#include <string.h>

static bool same_type(const GraphNode *a, const GraphNode *b) {
  return a->dtype == b->dtype && shape_equal(a->shape, a->rank, b->shape, b->rank);
}

static bool same_operation(const GraphNode *a, const GraphNode *b) {
  return a->prim == b->prim && a->attribute == b->attribute && a->axes == b->axes;
}

/* Casts and views come and go with dtypes and shapes, so they say little about the program. */
static bool is_telling(Prim prim) {
  return !prim_is_source(prim) && !prim_table[prim].is_incidental;
}

enum { KIND_COUNT = PRIM_COUNT + MATH_FUNCTION_COUNT, TELLING_WEIGHT = 4 };

static void count_kinds(const Graph *graph, int64_t counts[KIND_COUNT]) {
  for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++) {
    bool is_math = node->prim == PRIM_MATH || node->prim == PRIM_MATH2;
    counts[is_math ? PRIM_COUNT + node->attribute : node->prim] +=
        is_telling(node->prim) ? TELLING_WEIGHT : 1;
  }
}

static int32_t next_input(const Graph *graph, int32_t index) {
  while (index < graph->count && graph->nodes[index].prim != PRIM_INPUT)
    index++;
  return index;
}

/* The share of their primitives that they have in common. Equal nodes and inputs break a tie. */
double difference_likeness(const CompiledPlan *old, const CompiledPlan *new) {
  const Graph *a = &old->graph, *b = &new->graph;
  int64_t in_a[KIND_COUNT] = {0}, in_b[KIND_COUNT] = {0}, common = 0, all = 0, exact = 0;
  count_kinds(a, in_a);
  count_kinds(b, in_b);
  for (int kind = 0; kind < KIND_COUNT; kind++) {
    common += min_i64(in_a[kind], in_b[kind]);
    all += max_i64(in_a[kind], in_b[kind]);
  }
  for (int32_t i = 0; i < a->count && i < b->count; i++)
    exact += same_operation(&a->nodes[i], &b->nodes[i]) && same_type(&a->nodes[i], &b->nodes[i]);
  for (int32_t i = next_input(a, 0), j = next_input(b, 0); i < a->count && j < b->count;
       i = next_input(a, i + 1), j = next_input(b, j + 1))
    exact += same_type(&a->nodes[i], &b->nodes[j]);
  return ((double)common + (double)exact / (2 * b->count + 1)) / (double)(all + 1);
}

static void describe_types(const GraphNode *a, const GraphNode *b, Text *text) {
  text_printf(text, " was %s %s, is now %s %s", dtype_name(a->dtype),
              shape_text(a->shape, a->rank).text, dtype_name(b->dtype),
              shape_text(b->shape, b->rank).text);
}

static int32_t count_inputs(const Graph *graph) {
  int32_t count = 0;
  for (int32_t i = 0; i < graph->count; i++)
    count += graph->nodes[i].prim == PRIM_INPUT;
  return count;
}

static bool describe_inputs(const Graph *a, const Graph *b, Text *text) {
  int32_t count = count_inputs(a);
  if (count != count_inputs(b)) return false;
  for (int32_t input = 0, i = -1, j = -1; input < count; input++) {
    i = next_input(a, i + 1);
    j = next_input(b, j + 1);
    if (same_type(&a->nodes[i], &b->nodes[j])) continue;
    text_printf(text, "input %d", input);
    describe_types(&a->nodes[i], &b->nodes[j], text);
    return true;
  }
  return false;
}

static void name_node(const CompiledPlan *compiled, int32_t index, Text *text) {
  if (index == compiled->graph.count) {
    text_printf(text, "the end of the graph");
    return;
  }
  const GraphNode *node = &compiled->graph.nodes[index];
  if (node->prim == PRIM_INPUT)
    text_printf(text, "an input");
  else
    text_printf(text, "%s from lt_%s", prim_name(node->prim, node->attribute),
                compiled->ops[index]);
}

static bool describe_structure(const CompiledPlan *old, const CompiledPlan *new, Text *text) {
  const GraphNode *a = old->graph.nodes, *b = new->graph.nodes;
  int32_t index = 0, shorter = (int32_t)min_i64(old->graph.count, new->graph.count);
  while (index < shorter && a[index].prim == b[index].prim &&
         (a[index].prim == PRIM_CONSTANT || a[index].attribute == b[index].attribute))
    index++;
  if (index == old->graph.count && index == new->graph.count) return false;
  text_printf(text, "the ops differ: node %d was ", index);
  name_node(old, index, text);
  text_printf(text, ", is now ");
  name_node(new, index, text);
  return true;
}

/* Of two nodes of one primitive, whose earlier nodes agree. Appends nothing if they do too. */
static void describe_detail(const Graph *graph, const GraphNode *a, const GraphNode *b,
                            Text *text) {
  int strides = prim_table[b->prim].has_layout ? graph_layout(graph, b).rank : 0;
  if (!same_type(a, b))
    describe_types(a, b, text);
  else if (memcmp(a->operands, b->operands, sizeof a->operands) != 0)
    text_printf(text, " has other operands");
  else if (!same_operation(a, b))
    text_printf(text, " has other %s", a->axes == b->axes ? "bits" : "axes");
  else if (!shape_equal(a->strides, strides, b->strides, strides))
    text_printf(text, " had strides %s, has now %s", shape_text(a->strides, strides).text,
                shape_text(b->strides, strides).text);
  else if (a->offset != b->offset)
    text_printf(text, " had offset %" PRId64 ", has now %" PRId64, a->offset, b->offset);
  else if (a->is_output != b->is_output)
    text_printf(text, " is %s stored for a live tensor", b->is_output ? "now" : "no longer");
  else if (a->is_donated != b->is_donated)
    text_printf(text, " is %s held by a live tensor", a->is_donated ? "now" : "no longer");
}

static void describe_details(const CompiledPlan *old, const CompiledPlan *new, Text *text) {
  Text detail = {0};
  for (int32_t index = 0; index < new->graph.count && !detail.length; index++) {
    describe_detail(&new->graph, &old->graph.nodes[index], &new->graph.nodes[index], &detail);
    if (!detail.length) continue;
    text_printf(text, "node %d, ", index);
    name_node(new, index, text);
    text_printf(text, ",%s", text_string(&detail));
  }
  text_free(&detail);
}

void difference_describe(const CompiledPlan *old, const CompiledPlan *new, Text *text) {
  if (old->device != new->device)
    text_printf(text, "the device was %s, is now %s", device_name(old->device),
                device_name(new->device));
  else if (!describe_inputs(&old->graph, &new->graph, text) && !describe_structure(old, new, text))
    describe_details(old, new, text);
}
