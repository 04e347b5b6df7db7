/* Checks a graph against the rules of prim.h. */
#include "ir/verify.h"

#include <string.h>

static bool same_shape(const GraphNode *a, const GraphNode *b) {
  return a->rank == b->rank && !memcmp(a->shape, b->shape, a->rank * sizeof *a->shape);
}

static bool stays_inside(const Graph *graph, const GraphNode *node) {
  Layout layout = graph_layout(graph, node);
  int64_t lowest, highest;
  return layout_bounds(&layout, &lowest, &highest) && lowest >= 0 &&
         highest < graph_size(&graph->nodes[node->operands[0]]);
}

static const char *check_elementwise(const Graph *graph, const GraphNode *node) {
  bool converts =
      node->prim == PRIM_CAST || node->prim == PRIM_BITCAST || prim_table[node->prim].compares;
  for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
    const GraphNode *operand = &graph->nodes[node->operands[i]];
    lt_dtype dtype = node->prim == PRIM_WHERE && i == 0 ? LT_BOOL : node->dtype;
    if (!same_shape(operand, node)) return "an operand has another shape";
    if (!converts && operand->dtype != dtype) return "an operand has another dtype";
  }
  return NULL;
}

static const char *check_movement(const Graph *graph, const GraphNode *node) {
  const GraphNode *first = &graph->nodes[node->operands[0]];
  if (node->prim == PRIM_WORDS)
    return graph_bytes(first) == graph_bytes(node) ? NULL : "its operand has other bytes";
  if (first->dtype != node->dtype) return "it changes the dtype";
  if (prim_writes_into_base(node->prim) && graph_size(first) != graph_size(node))
    return "its base has another size";
  return stays_inside(graph, node) ? NULL : "its layout reaches outside its operand";
}

static const char *check_along_axes(const Graph *graph, const GraphNode *node) {
  const GraphNode *first = &graph->nodes[node->operands[0]];
  bool combines = node->prim == PRIM_REDUCE || node->prim == PRIM_CONTRACT;
  int64_t size = 1;
  for (int axis = 0; axis < first->rank; axis++)
    if (!combines || !(node->axes >> axis & 1)) size *= first->shape[axis];
  if (node->axes >> first->rank) return "its operand lacks one of its axes";
  if (node->prim == PRIM_CONTRACT && !same_shape(first, &graph->nodes[node->operands[1]]))
    return "its factors differ in shape";
  return size == graph_size(node) ? NULL : "its size does not follow from its operand's";
}

const char *verify_structure(const Graph *graph, int32_t index) {
  const GraphNode *node = &graph->nodes[index];
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    if (node->operands[i] < 0 || node->operands[i] >= index) return "an operand is not before it";
  if (graph_size(node) < 1) return "it is empty";
  if (node->prim == PRIM_INPUT && node->is_output) return "it is an input and an output";
  switch (prim_table[node->prim].prim_class) {
  case CLASS_SOURCE: return NULL;
  case CLASS_ELEMENTWISE: return check_elementwise(graph, node);
  case CLASS_ALONG_AXES: return check_along_axes(graph, node);
  default: return check_movement(graph, node);
  }
}

enum {
  KINDS_OF_BITS = KIND_BOOL | KIND_INTEGER,
  KINDS_OF_NUMBERS = KIND_INTEGER | KIND_FLOAT,
  KINDS_OF_NODES = KIND_BOOL | KINDS_OF_NUMBERS,
};

static bool takes_dtype(Prim prim, lt_dtype dtype) {
  if (prim_table[prim].compares) return dtype == LT_BOOL;
  switch (prim) {
  case PRIM_IOTA:
  case PRIM_CHECK_INDEX:
  case PRIM_ARGSORT: return dtype == LT_INT64;
  case PRIM_RANDOM: return dtype == LT_UINT64;
  case PRIM_BIT_FIELD:
  case PRIM_DOT_BYTES:
  case PRIM_WORDS: return dtype == LT_INT32;
  case PRIM_DFT:
  case PRIM_SQRT:
  case PRIM_MATH:
  case PRIM_MATH2:
  case PRIM_DIVIDE: return dtype_is(dtype, KIND_FLOAT);
  case PRIM_NOT:
  case PRIM_AND:
  case PRIM_OR:
  case PRIM_XOR: return dtype_is(dtype, KINDS_OF_BITS);
  case PRIM_SHIFT_LEFT:
  case PRIM_SHIFT_RIGHT: return dtype_is(dtype, KIND_INTEGER);
  case PRIM_BITCAST:
  case PRIM_NEGATE:
  case PRIM_FLOOR_DIVIDE:
  case PRIM_REMAINDER:
  case PRIM_FMOD:
  case PRIM_POW:
  case PRIM_CONTRACT: return dtype_is(dtype, KINDS_OF_NUMBERS);
  default: return dtype_is(dtype, KINDS_OF_NODES);
  }
}

static bool is_combiner(uint64_t attribute, lt_dtype dtype) {
  return attribute == PRIM_MAXIMUM || attribute == PRIM_MINIMUM ||
         (dtype != LT_BOOL && (attribute == PRIM_ADD || attribute == PRIM_MULTIPLY));
}

static bool takes_attribute(const GraphNode *node) {
  uint64_t attribute = node->attribute;
  switch (node->prim) {
  case PRIM_SCALAR:
  case PRIM_CONSTANT: return node->dtype != LT_BOOL || attribute <= 1;
  case PRIM_MATH: return attribute < MATH_FIRST_OF_TWO;
  case PRIM_MATH2: return attribute >= MATH_FIRST_OF_TWO && attribute < MATH_FUNCTION_COUNT;
  case PRIM_BIT_FIELD: return attribute <= UINT32_MAX;
  case PRIM_DOT_BYTES: return attribute >= 1 && attribute <= 8;
  case PRIM_CHECK_INDEX: return attribute <= (NEGATIVE_IS_FAULT | FAULT_GIVES_MINUS_ONE);
  case PRIM_GATHER: return attribute <= GATHER_SLICES;
  case PRIM_DFT: return attribute <= (DFT_INVERSE | DFT_REAL);
  case PRIM_SCATTER: return attribute == COMBINE_REPLACE || is_combiner(attribute, node->dtype);
  case PRIM_REDUCE:
  case PRIM_SCAN: return is_combiner(attribute, node->dtype);
  default: return attribute == 0;
  }
}

static bool is_narrow_float(lt_dtype dtype) {
  return dtype == LT_FLOAT16 || dtype == LT_BFLOAT16;
}

static bool suits_dft(const GraphNode *node) {
  return node->rank == 4 && node->axes == 1U << 1 && prim_dft_takes(node->shape[1]) &&
         (node->shape[2] == 1 || !(node->attribute & DFT_REAL)) && node->shape[3] == 2;
}

static const char *check_combining(const GraphNode *node, const GraphNode *const *operands) {
  bool keeps_shape = node->prim != PRIM_REDUCE && node->prim != PRIM_CONTRACT;
  if (is_narrow_float(operands[0]->dtype)) return "it works along axes of 16-bit floats";
  if (keeps_shape && (__builtin_popcount(node->axes) != 1 || !same_shape(node, operands[0])))
    return "it needs one axis, and its operand's shape";
  if (node->prim == PRIM_DFT && !suits_dft(node)) return "its shape does not suit a transform";
  bool keeps_dtype = operands[0]->dtype == node->dtype && operands[1]->dtype == node->dtype;
  return keeps_dtype || node->prim == PRIM_ARGSORT ? NULL : "an operand has another dtype";
}

static const char *check_offsets(const GraphNode *offsets, const GraphNode *positions) {
  bool fits = offsets->dtype == LT_INT64 && same_shape(offsets, positions);
  return fits ? NULL : "its offsets are not an int64 for each position";
}

static const char *check_operands(const GraphNode *node, const GraphNode *const *operands) {
  if (prim_works_along_axes(node->prim)) return check_combining(node, operands);
  if (node->axes) return "it takes no axes";
  if (prim_table[node->prim].compares && operands[0]->dtype != operands[1]->dtype)
    return "its operands differ in dtype";
  if (prim_writes_into_base(node->prim) && operands[1]->dtype != node->dtype)
    return "its values have another dtype";
  switch (node->prim) {
  case PRIM_BITCAST:
    return operands[0]->dtype != LT_BOOL && graph_bytes(operands[0]) == graph_bytes(node)
               ? NULL
               : "its operand has other bytes";
  case PRIM_WORDS:
    return operands[0]->dtype == LT_INT8 || operands[0]->dtype == LT_UINT8
               ? NULL
               : "its operand is not of bytes";
  case PRIM_GATHER: return check_offsets(operands[1], node);
  case PRIM_SCATTER: return check_offsets(operands[2], operands[1]);
  default: return NULL;
  }
}

const char *verify_meaning(const Graph *graph, int32_t index) {
  const GraphNode *node = &graph->nodes[index], *operands[PRIM_MAX_OPERANDS];
  for (int i = 0; i < PRIM_MAX_OPERANDS; i++)
    operands[i] =
        i < prim_table[node->prim].operand_count ? &graph->nodes[node->operands[i]] : node;
  if (!takes_dtype(node->prim, node->dtype)) return "it does not take its dtype";
  if (!takes_attribute(node)) return "it does not take its attribute";
  if (node->prim == PRIM_IOTA) {
    Layout layout = graph_layout(graph, node);
    int64_t lowest, highest;
    if (!layout_bounds(&layout, &lowest, &highest)) return "its values overflow";
  }
  return check_operands(node, operands);
}
