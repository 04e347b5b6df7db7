/* Chooses the roots: the nodes that are computed once, and not again inside each consumer.
 *
 * A root is not always stored. If all its readers are later merged with it, it stays in a register.
 * So the choice errs towards roots. */
#include "lowering/fuse/fuser.h"

#include "support/integers.h"

enum {
  /* Bounds a statement's size, and so the depth of the recursion that builds it. */
  HEAVIEST_TREE = 40,
  /* What has been unpacked must not be stored, so it has more room. */
  HEAVIEST_UNPACKING_TREE = 100,
  /* Work that costs no more than storing its result and loading it again. */
  TRIVIAL_COST = 2,
  /* The same for work on one value that is in memory anyway, as a norm's is: it saves a pass. */
  RECOMPUTED_COST = 8,
  /* Rows at least this long hide the cost of a value that is computed once for each. */
  HOISTED_EXTENT = 8,
  LONGEST_UNROLLED_REDUCTION = 4,
  /* The few parts of an element, such as a complex number's, are made side by side in one kernel.
   * If that makes each several times after all, this much is still less than a pass. */
  INTERLEAVED_COST = 8,
  /* A table of costlier values pays, though they are made from no data. */
  CHEAP_FORMULA_COST = 8,
};

/* What a consumer would take on by inlining a node. */
typedef struct Tree {
  int32_t weight, cost, loads;
  int64_t footprint; /* the elements of the largest array that it reads */
  int64_t held;      /* the bytes of the computed values that it reads */
  /* Of the loads, those that are not broadcast, and of those, the ones that only it needs. */
  int32_t streams, own_streams;
  bool unpacks;
} Tree;

static Tree load_tree(const Fuser *fuser, int32_t index) {
  int32_t arguments = 1 + fuser->graph->nodes[index].rank / 2;
  bool is_input = fuser->graph->nodes[index].prim == PRIM_INPUT;
  return (Tree){.weight = arguments,
                .loads = 1,
                .streams = 1,
                .own_streams = !is_input && fuser->states[index].consumers == 1,
                .footprint = fuser->states[index].size,
                .held = is_input ? 0 : fuser_bytes(fuser, index)};
}

static int32_t spare_weight(const Tree *tree) {
  return (tree->unpacks ? HEAVIEST_UNPACKING_TREE : HEAVIEST_TREE) - tree->weight;
}

static void make_root(Fuser *fuser, Tree *trees, int32_t index) {
  fuser->states[index].is_root = true;
  trees[index] = load_tree(fuser, index);
}

int fuser_unrolled_axis(const Fuser *fuser, int32_t reduction) {
  const GraphNode *node = &fuser->graph->nodes[reduction];
  if (node->prim != PRIM_REDUCE || __builtin_popcount(node->axes) != 1) return NONE;
  int axis = __builtin_ctz(node->axes);
  int64_t extent = fuser->graph->nodes[node->operands[0]].shape[axis];
  return extent <= LONGEST_UNROLLED_REDUCTION ? axis : NONE;
}

/* Whether only choices among a few parts lie between a node and an output. Parts that are taken
 * apart again are better left as roots, which share a loop. */
static bool is_joined_into_output(const Fuser *fuser, int32_t index) {
  for (int i = 0; i < LONGEST_UNROLLED_REDUCTION && fuser->states[index].consumers == 1; i++) {
    index = fuser->states[index].last_consumer;
    if (fuser->graph->nodes[index].prim != PRIM_WHERE) return false;
    if (fuser->graph->nodes[index].is_output) return true;
  }
  return false;
}

/* Whether a few steps lead from a view to a reduction down columns, along which the view moves.
 * That axis is the innermost loop, so nothing that changes with it is hoisted. */
static bool moves_down_columns(const Fuser *fuser, int32_t index, int last) {
  enum { MOST_STEPS = 4 };
  const GraphNode *view = &fuser->graph->nodes[index], *node = view;
  for (int step = 0; step < MOST_STEPS && !node->is_output; step++) {
    index = fuser->states[index].last_consumer;
    node = &fuser->graph->nodes[index];
    if (!prim_is_elementwise(node->prim) && node->prim != PRIM_GATHER) break;
  }
  if (node->prim != PRIM_REDUCE || axis_in(node->axes, last)) return false;
  for (int axis = 0; axis < last; axis++)
    if (axis_in(node->axes, axis) && view->strides[axis] != 0) return true;
  return false;
}

/* Whether inlining below this view would compute each element many times. */
static bool view_repeats_work(const Fuser *fuser, const Tree *below, int32_t index) {
  const GraphNode *view = &fuser->graph->nodes[index];
  int64_t shown = fuser->states[view->operands[0]].size;
  int64_t harmless_repeats = below->footprint < shown ? LONGEST_UNROLLED_REDUCTION : 1;
  if (divide_up(fuser->states[index].size, harmless_repeats) <= shown) return false;
  int last = view->rank - 1;
  while (view->shape[last] == 1)
    last--;
  bool is_part = view->strides[last] == 0 && view->shape[last] <= LONGEST_UNROLLED_REDUCTION &&
                 fuser->states[index].size == shown * view->shape[last];
  if (is_part && below->cost <= INTERLEAVED_COST && is_joined_into_output(fuser, index))
    return false;
  return view->strides[last] != 0 || view->shape[last] < HOISTED_EXTENT ||
         moves_down_columns(fuser, index, last);
}

/* A contraction reads each operand many times, so unless that is decoded, only through views and
 * casts. */
static void root_contraction_operand(Fuser *fuser, Tree *trees, int32_t index) {
  const GraphNode *nodes = fuser->graph->nodes;
  while (!fuser->states[index].is_root &&
         (nodes[index].prim == PRIM_VIEW || nodes[index].prim == PRIM_CAST))
    index = nodes[index].operands[0];
  if (prim_table[nodes[index].prim].operand_count > 0) make_root(fuser, trees, index);
}

/* Indices take twice the registers of floats. Other values go into a table only if it is a vector,
 * such as the weights of a resizing, and not a mask of attention. */
static bool suits_table(const Fuser *fuser, const Tree *tree, int32_t index) {
  const GraphNode *node = &fuser->graph->nodes[index];
  int long_axes = 0;
  for (int axis = 0; axis < node->rank; axis++)
    long_axes += node->shape[axis] > 1;
  return tree->cost > CHEAP_FORMULA_COST &&
         (node->dtype == LT_INT64 ? long_axes > 0 : long_axes == 1);
}

static void root_operands(Fuser *fuser, Tree *trees, int32_t index) {
  const GraphNode *node = &fuser->graph->nodes[index];
  int32_t first = node->operands[0];
  if (node->prim == PRIM_GATHER || prim_writes_into_base(node->prim)) {
    if (node->prim == PRIM_GATHER || !prim_is_fill(fuser->graph->nodes[first].prim))
      make_root(fuser, trees, first);
  } else if (node->prim == PRIM_WORDS) {
    make_root(fuser, trees, first);
  } else if (node->prim == PRIM_CONTRACT) {
    for (int side = 0; side < 2; side++)
      if (!(fuser->states[index].decoded_factors >> side & 1))
        root_contraction_operand(fuser, trees, node->operands[side]);
  } else if (fuser->states[index].is_decoding) {
    if (!fuser->states[first].is_decoding && trees[first].cost > TRIVIAL_COST &&
        trees[first].loads > 0)
      make_root(fuser, trees, first);
  } else if (node->prim == PRIM_VIEW && view_repeats_work(fuser, &trees[first], index)) {
    if (suits_table(fuser, &trees[first], first) ||
        (trees[first].cost > TRIVIAL_COST && trees[first].footprint > 1))
      make_root(fuser, trees, first);
  }
}

static Tree grow_tree(const Fuser *fuser, const Tree *trees, int32_t index) {
  const GraphNode *node = &fuser->graph->nodes[index];
  Tree tree = {.weight = 1,
               .cost = prim_table[node->prim].cost,
               .footprint = 1,
               .unpacks = prim_table[node->prim].unpacks};
  for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
    if (i > 0 && node->operands[i] == node->operands[i - 1]) continue;
    const Tree *operand = &trees[node->operands[i]];
    tree.weight += operand->weight;
    tree.cost += operand->cost;
    tree.loads += operand->loads;
    tree.streams += operand->streams;
    tree.own_streams += operand->own_streams;
    tree.held += operand->held;
    tree.unpacks |= operand->unpacks;
    tree.footprint = max_i64(tree.footprint, operand->footprint);
  }
  if (node->prim == PRIM_VIEW && tree.footprint < fuser->states[index].size)
    tree.streams = tree.own_streams = 0;
  if (node->prim == PRIM_GATHER) tree.footprint = fuser->states[index].size;
  if (fuser_unrolled_axis(fuser, index) != NONE) {
    tree.weight *= 2; /* its terms share most of their arguments */
    tree.cost *= LONGEST_UNROLLED_REDUCTION;
  }
  return tree;
}

static bool must_be_root(const Fuser *fuser, int32_t index, const Tree *tree) {
  const GraphNode *node = &fuser->graph->nodes[index];
  const NodeState *state = &fuser->states[index];
  /* Storing what is made from broadcasts would take more memory than the inputs do. */
  bool expands = tree->footprint < state->size;
  if (node->is_output || node->is_constant || node->prim == PRIM_INPUT || spare_weight(tree) < 0)
    return true;
  if (prim_needs_own_loops(node->prim))
    return !expands || tree->loads == 0 || fuser_unrolled_axis(fuser, index) == NONE;
  if (node->prim == PRIM_VIEW || state->consumers == 1 || expands) return false;
  if (tree->streams == 1 && !tree->own_streams) return tree->cost > RECOMPUTED_COST;
  return tree->cost > TRIVIAL_COST || tree->loads > 1;
}

static bool transposes(const GraphNode *view) {
  bool has_dense_axis = false;
  for (int axis = 0; axis + 1 < view->rank; axis++)
    has_dense_axis |= view->strides[axis] == 1;
  return has_dense_axis && view->strides[view->rank - 1] > 1;
}

/* A view may be far larger than what it shows, so the cut that it calls for goes below it. One that
 * transposes would do so to each of the computed values beneath, and not just to their result. */
static void root_below_view(Fuser *fuser, Tree *trees, int32_t index) {
  int32_t operand = fuser->graph->nodes[index].operands[0];
  const Tree *below = &trees[operand];
  bool is_shared = fuser->states[index].consumers > 1 && below->cost > TRIVIAL_COST &&
                   below->footprint >= fuser->states[index].size;
  bool turns_many = below->own_streams > 1 && transposes(&fuser->graph->nodes[index]);
  if (is_shared || turns_many || spare_weight(below) <= 0) make_root(fuser, trees, operand);
}

/* For each node, the bytes that are sure to be stored before it. */
static int64_t *count_stored_bytes(const Fuser *fuser) {
  int64_t *before = arena_allocate(fuser->arena, fuser->graph->count + 1, sizeof *before);
  for (int32_t index = 0; index < fuser->graph->count; index++) {
    const GraphNode *node = &fuser->graph->nodes[index];
    before[index + 1] = before[index];
    if (prim_needs_own_loops(node->prim))
      before[index + 1] += graph_eager_bytes(node->prim, graph_bytes(node));
  }
  return before;
}

/* Inlining computes a node late, and until then keeps what it reads in place of itself. */
static bool inlining_costs_memory(const Fuser *fuser, const int64_t *stored_before, int32_t index,
                                  const Tree *tree) {
  const GraphNode *node = &fuser->graph->nodes[index];
  int64_t meanwhile = stored_before[fuser->states[index].last_consumer] - stored_before[index + 1];
  return fuser->is_large && node->prim != PRIM_VIEW &&
         min_i64(tree->held - fuser_bytes(fuser, index), meanwhile) > FUSER_SLACK_BYTES;
}

void fuser_choose_roots(Fuser *fuser) {
  Arena before = *fuser->arena;
  Tree *trees = arena_allocate(fuser->arena, fuser->graph->count, sizeof *trees);
  const int64_t *stored_before = count_stored_bytes(fuser);
  for (int32_t index = 0; index < fuser->graph->count; index++) {
    root_operands(fuser, trees, index);
    bool is_decoding = fuser->states[index].is_decoding;
    if (fuser->graph->nodes[index].prim == PRIM_VIEW && !is_decoding)
      root_below_view(fuser, trees, index);
    trees[index] = grow_tree(fuser, trees, index);
    if (is_decoding) continue;
    if (must_be_root(fuser, index, &trees[index]) ||
        inlining_costs_memory(fuser, stored_before, index, &trees[index]))
      make_root(fuser, trees, index);
  }
  arena_rewind(fuser->arena, &before);
}
