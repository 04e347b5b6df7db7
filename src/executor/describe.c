/* The pending graph as text or as DOT. */
#include "executor/describe.h"

#include "executor/run.h"
#include "graph/scalar.h"
#include "graph/shape.h"
#include "support/error.h"

#include <inttypes.h>

typedef struct Subject {
  const CompiledPlan *compiled;
  const uint64_t *scalars;
  int32_t first; /* the number of its first node: the graphs of all devices are numbered as one */
  Text *text;
} Subject;

static void write_value(uint64_t bits, lt_dtype dtype, Text *text) {
  Scalar value = scalar_from_bits(bits, dtype);
  if (value.kind == KIND_FLOAT)
    text_printf(text, " %g", value.real);
  else if (value.kind == KIND_UNSIGNED)
    text_printf(text, " %" PRIu64, (uint64_t)value.integer);
  else
    text_printf(text, " %" PRId64, value.integer);
}

static void write_attributes(const Graph *graph, const GraphNode *node, Text *text) {
  bool combines =
      node->prim == PRIM_SCATTER || node->prim == PRIM_REDUCE || node->prim == PRIM_SCAN;
  if (combines && node->attribute != COMBINE_REPLACE)
    text_printf(text, " by %s", prim_name(node->attribute, 0));
  const char *separator = " along ";
  for (int axis = 0; axis < LT_MAX_RANK; axis++) {
    if (!(node->axes >> axis & 1)) continue;
    text_printf(text, "%s%d", separator, axis);
    separator = ",";
  }
  if (prim_table[node->prim].has_layout)
    text_printf(text, " strides %s",
                shape_text(node->strides, flat_stride_count(graph, node)).text);
  if (node->offset) text_printf(text, " offset %" PRId64, node->offset);
}

/* It holds nothing that DOT would need escaped. */
static void write_node(const Subject *subject, int32_t index, const char *line_break) {
  const Graph *graph = &subject->compiled->graph;
  const GraphNode *node = &graph->nodes[index];
  Text *text = subject->text;
  text_printf(text, "%%%d = %s", subject->first + index, prim_name(node->prim, node->attribute));
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    text_printf(text, " %%%d", subject->first + node->operands[i]);
  if (node->prim == PRIM_SCALAR || node->prim == PRIM_CONSTANT)
    write_value(subject->scalars[index], node->dtype, text);
  write_attributes(graph, node, text);
  text_printf(text, "%s%s %s", line_break, dtype_name(node->dtype),
              shape_text(node->shape, node->rank).text);
  if (node->prim != PRIM_INPUT) text_printf(text, ", from lt_%s", subject->compiled->ops[index]);
  if (node->is_output || node->is_donated)
    text_printf(text, node->is_output ? ", stored" : ", donated");
}

static void write_kernel(const Subject *subject, int32_t index) {
  const Launch *launch = &subject->compiled->plan.launches[index];
  text_printf(subject->text, "kernel %d: %s (", index, kernel_name(launch->kernel));
  run_list_ops(launch, subject->compiled->ops, subject->text);
  text_printf(subject->text, ")");
}

static void write_text(const Subject *subject) {
  const CompiledPlan *compiled = subject->compiled;
  text_printf(subject->text, "graph on %s\n", device_name(compiled->device));
  for (int32_t i = 0; i < compiled->graph.count; i++) {
    text_printf(subject->text, "  ");
    write_node(subject, i, " : ");
    text_printf(subject->text, "\n");
  }
  for (int32_t i = 0; i < compiled->plan.launch_count; i++) {
    write_kernel(subject, i);
    const Launch *launch = &compiled->plan.launches[i];
    for (int32_t k = 0; k < launch->node_count; k++)
      text_printf(subject->text, " %%%d", subject->first + launch->nodes[k]);
    text_printf(subject->text, "\n");
  }
}

/* A node that several kernels compute is drawn in the first of them. */
static void write_dot(const Subject *subject) {
  const CompiledPlan *compiled = subject->compiled;
  Text *text = subject->text;
  for (int32_t i = 0; i < compiled->plan.launch_count; i++) {
    text_printf(text, "  subgraph cluster_%d_%d {\n    label=\"", subject->first, i);
    write_kernel(subject, i);
    text_printf(text, "\";\n");
    const Launch *launch = &compiled->plan.launches[i];
    for (int32_t k = 0; k < launch->node_count; k++)
      text_printf(text, "    n%d;\n", subject->first + launch->nodes[k]);
    text_printf(text, "  }\n");
  }
  for (int32_t i = 0; i < compiled->graph.count; i++) {
    const GraphNode *node = &compiled->graph.nodes[i];
    text_printf(text, "  n%d [label=\"", subject->first + i);
    write_node(subject, i, "\\n");
    text_printf(text, "\"%s];\n", node->is_output ? ", style=bold" : "");
    for (int k = 0; k < prim_table[node->prim].operand_count; k++)
      text_printf(text, "  n%d -> n%d;\n", subject->first + node->operands[k], subject->first + i);
  }
}

static lt_status describe_on(lt_device *device, Node *const *roots, size_t count,
                             lt_graph_format format, Subject *subject) {
  Flat flat = {0};
  lock_acquire(&node_lock);
  lt_status status = flat_collect(&flat, roots, count, device);
  if (status == LT_OK && flat.count) flat_choose(&flat);
  if (status == LT_OK) status = flat_write_key(&flat);
  lock_release(&node_lock);
  if (status == LT_OK && flat.count) {
    CompiledPlan *draft = compiled_draft(&flat);
    status = draft ? compiled_plan_draft(draft) : LT_ERROR_MEMORY;
    subject->compiled = draft;
    subject->scalars = flat.scalars;
    if (status == LT_OK) (format == LT_GRAPH_DOT ? write_dot : write_text)(subject);
    subject->first += flat.count;
    compiled_release(draft);
  }
  flat_free(&flat);
  return status;
}

lt_status describe_graph(Node *const *roots, size_t count, lt_graph_format format, Text *text) {
  Subject subject = {.text = text};
  if (format == LT_GRAPH_DOT) text_printf(text, "digraph lazytensor {\n  node [shape=box];\n");
  for (size_t i = 0; device_at(i); i++)
    if (describe_on(device_at(i), roots, count, format, &subject) != LT_OK) return error_status();
  if (format == LT_GRAPH_DOT) text_printf(text, "}\n");
  return LT_OK;
}
