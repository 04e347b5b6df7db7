/* Interval analysis of the offsets of gathers and scatters. Kernels trust those, so a graph from a
 * file that is not trusted has them clamped wherever this finds no proof. */
#include "files/program/graph.h"

typedef struct Interval {
  int64_t low, high;
} Interval;

static const Interval unknown = {INT64_MIN, INT64_MAX};

static Interval hull(Interval a, Interval b) {
  return (Interval){min_i64(a.low, b.low), max_i64(a.high, b.high)};
}

static Interval sum(Interval a, Interval b) {
  Interval result;
  bool overflows = __builtin_add_overflow(a.low, b.low, &result.low) ||
                   __builtin_add_overflow(a.high, b.high, &result.high);
  return overflows ? unknown : result;
}

static Interval product(Interval a, Interval b) {
  Interval result = {INT64_MAX, INT64_MIN};
  for (int corner = 0; corner < 4; corner++) {
    int64_t value;
    if (__builtin_mul_overflow(corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, &value))
      return unknown;
    result = hull(result, (Interval){value, value});
  }
  return result;
}

static Interval interval_of(const Graph *graph, const GraphNode *node, const Interval *known) {
  if (node->dtype != LT_INT64) return unknown;
  Interval a = known[node->operands[0]], b = known[node->operands[1]], result;
  switch (node->prim) {
  case PRIM_SCALAR:
  case PRIM_CONSTANT: return (Interval){(int64_t)node->attribute, (int64_t)node->attribute};
  case PRIM_IOTA: {
    Layout layout = graph_layout(graph, node);
    return layout_bounds(&layout, &result.low, &result.high) ? result : unknown;
  }
  case PRIM_VIEW:
  case PRIM_GATHER: return a;
  case PRIM_ADD: return sum(a, b);
  case PRIM_MULTIPLY: return product(a, b);
  case PRIM_MAXIMUM: return (Interval){max_i64(a.low, b.low), max_i64(a.high, b.high)};
  case PRIM_MINIMUM: return (Interval){min_i64(a.low, b.low), min_i64(a.high, b.high)};
  case PRIM_WHERE: return hull(b, known[node->operands[2]]);
  case PRIM_CHECK_INDEX:
    return b.low < 1 ? unknown
                     : (Interval){node->attribute & FAULT_GIVES_MINUS_ONE ? -1 : 0, b.high - 1};
  default: return unknown;
  }
}

void graph_offset_bounds(const Graph *graph, const GraphNode *node, int64_t *lowest,
                         int64_t *highest) {
  Layout layout = graph_layout(graph, node);
  int64_t first, last;
  layout_bounds(&layout, &first, &last);
  *lowest = node->prim == PRIM_SCATTER ? INT64_MIN : -first;
  *highest = graph_size(&graph->nodes[node->operands[0]]) - 1 - last;
}

void graph_find_unbounded(Arena *arena, SavedGraph *saved) {
  const Graph *graph = &saved->graph;
  Interval *known = arena_allocate(arena, graph->count, sizeof *known);
  for (int32_t index = 0; index < graph->count; index++) {
    const GraphNode *node = &graph->nodes[index];
    known[index] = interval_of(graph, node, known);
    if (node->prim != PRIM_GATHER && node->prim != PRIM_SCATTER) continue;
    Interval offsets = known[node->operands[prim_table[node->prim].operand_count - 1]], allowed;
    graph_offset_bounds(graph, node, &allowed.low, &allowed.high);
    saved->nodes[index].needs_bounds = offsets.low < allowed.low || offsets.high > allowed.high;
  }
}
