/* The pending graph as text or as DOT. */
#include "executor/describe.h"

#include "executor/run.h"
#include "graph/scalar.h"
#include "ir/print.h"
#include "support/error.h"

#include <inttypes.h>

typedef struct Subject {
  const CompiledPlan *compiled;
  const uint64_t *scalars;
  int32_t first; /* the number of its first node: the graphs of all devices are numbered as one */
  Text *text;
} Subject;

enum { VALUE_CAPACITY = 32 };

static void format_value(uint64_t bits, lt_dtype dtype, char text[VALUE_CAPACITY]) {
  Scalar value = scalar_from_bits(bits, dtype);
  if (value.kind == KIND_FLOAT)
    snprintf(text, VALUE_CAPACITY, "%g", value.real);
  else if (value.kind == KIND_UNSIGNED)
    snprintf(text, VALUE_CAPACITY, "%" PRIu64, (uint64_t)value.integer);
  else
    snprintf(text, VALUE_CAPACITY, "%" PRId64, value.integer);
}

static void write_node(const Subject *subject, int32_t index, const char *line_break) {
  const Graph *graph = &subject->compiled->graph;
  const GraphNode *node = &graph->nodes[index];
  Text *text = subject->text;
  char value[VALUE_CAPACITY];
  bool has_value = node->prim == PRIM_SCALAR || node->prim == PRIM_CONSTANT;
  if (has_value) format_value(subject->scalars[index], node->dtype, value);
  graph_print_node(graph, index, &(NodeStyle){subject->first, has_value ? value : NULL, line_break},
                   text);
  if (node->prim != PRIM_INPUT) text_printf(text, ", from lt_%s", subject->compiled->ops[index]);
  text_printf(text, "%s", graph_node_role(node));
}

static void write_kernel(const Subject *subject, const Launch *launch, int32_t number) {
  text_printf(subject->text, "kernel %d: %s (", number, kernel_name(launch->kernel));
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
  for (int32_t i = 0, number = 0; i < compiled->plan.launch_count; i++) {
    const Launch *launch = &compiled->plan.launches[i];
    if (launch->is_optional) continue;
    write_kernel(subject, launch, number++);
    for (int32_t k = 0; k < launch->node_count; k++)
      text_printf(subject->text, " %%%d", subject->first + launch->nodes[k]);
    text_printf(subject->text, "\n");
  }
}

/* A node that several kernels compute is drawn in the first of them. */
static void write_dot(const Subject *subject) {
  const CompiledPlan *compiled = subject->compiled;
  Text *text = subject->text;
  for (int32_t i = 0, number = 0; i < compiled->plan.launch_count; i++) {
    const Launch *launch = &compiled->plan.launches[i];
    if (launch->is_optional) continue;
    text_printf(text, "  subgraph cluster_%d_%d {\n    label=\"", subject->first, i);
    write_kernel(subject, launch, number++);
    text_printf(text, "\";\n");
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
  lt_status status = flat_collect_when_free(&flat, roots, count, device);
  if (status == LT_OK && flat.count) flat_choose(&flat);
  if (status == LT_OK) status = flat_write_key(&flat);
  lock_release(&node_lock);
  if (status == LT_OK && flat.count) {
    CompiledPlan *draft = compiled_draft(&flat);
    status = draft ? compiled_plan_draft(draft, (PlanDump){0}) : LT_ERROR_MEMORY;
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
