/* Builds each root's statement, by walking from it down to the other roots.
 *
 * The walk carries an access: which element of the current node each position needs. Where that
 * cannot follow a view, the loop nest is split or a new root is made, and the walk starts again. */
#include "lowering/fuse/compose.h"
#include "lowering/fuse/fuser.h"

#include <string.h>

typedef struct Walk {
  Fuser *fuser;
  int32_t root;
  Fusion *fusion;
  AxisSplit split; /* to make before the next attempt */
  bool must_restart;
} Walk;

static int16_t inline_node(Walk *walk, int32_t index, const Access *at, int32_t viewed);

static const GraphNode *node_at(const Walk *walk, int32_t index) {
  return &walk->fuser->graph->nodes[index];
}

static int16_t add_expr(Walk *walk, Expr expr) {
  if (walk->must_restart) return NONE;
  return fusion_add_expr(walk->fuser->arena, walk->fusion, expr);
}

static Expr expr_like(const Walk *walk, int32_t index) {
  const GraphNode *node = node_at(walk, index);
  Expr expr = {node->prim, node->dtype, .access = NONE, .node = index};
  if (node->prim == PRIM_CHECK_INDEX || node->prim == PRIM_CONSTANT || node->prim == PRIM_MATH ||
      node->prim == PRIM_MATH2 || node->prim == PRIM_REDUCE || node->prim == PRIM_SCAN ||
      prim_table[node->prim].unpacks)
    expr.attribute = node->attribute;
  if (node->prim == PRIM_MULTIPLY && walk->fuser->states[index].consumers > 1)
    expr.attribute = PRODUCT_IS_SHARED;
  return expr;
}

static Access access_to(const Walk *walk, int32_t buffer, const Access *at) {
  Access access = *at;
  access.buffer = buffer;
  access.dtype = buffer == NONE ? LT_INT64 : node_at(walk, buffer)->dtype;
  return access;
}

static int16_t add_access(Walk *walk, int32_t buffer, const Access *at) {
  Access access = access_to(walk, buffer, at);
  return fusion_add_access(walk->fuser->arena, walk->fusion, &access);
}

static void restart_with_root(Walk *walk, int32_t index) {
  if (!walk->must_restart) walk->fuser->states[index].is_root = true;
  walk->must_restart = true;
}

/* A matrix product keeps its rows, columns and depth whole. Its batch may be heads that a reshape
 * has joined with another axis. */
static bool may_split(const Fusion *fusion, int axis) {
  enum { MATRIX_AXES = 3 };
  if (fusion->kind != FUSION_CONTRACT) return fusion->kind <= FUSION_REDUCE;
  return __builtin_ctz(fusion->inner) == fusion->rank - 1 && axis + MATRIX_AXES < fusion->rank;
}

/* Whether a split would cut the last axis into runs of a few vectors, for a value that is repeated
 * so often that storing it costs less. Such are the windows of a small mask. */
static bool is_better_stored(const Walk *walk, AxisSplit split, int32_t viewed) {
  enum { LONG_RUN = 64, MANY_REPEATS = 16 };
  const Fusion *fusion = walk->fusion;
  return viewed != NONE && split.axis == fusion->rank - 1 && split.factor < LONG_RUN &&
         walk->fuser->states[viewed].size <=
             fusion_size(fusion, fusion_all_axes(fusion)) / MANY_REPEATS;
}

/* `viewed` is the operand of the nearest view above. If it were stored, `at` would be dense. */
static Access follow(Walk *walk, const Layout *layout, const Access *at, int32_t viewed) {
  Access shown = *at;
  AxisSplit split;
  if (walk->must_restart || access_compose(walk->fusion, &shown, layout, &split)) return shown;
  bool decodes = walk->fuser->states[walk->root].decoded_factors && viewed != NONE &&
                 walk->fuser->states[viewed].is_decoding;
  if (split.axis != NONE && walk->fusion->rank < LT_MAX_RANK &&
      (decodes ||
       (may_split(walk->fusion, split.axis) && !is_better_stored(walk, split, viewed)))) {
    walk->split = split;
    walk->must_restart = true;
  }
  restart_with_root(walk, viewed);
  return shown;
}

static Access follow_node(Walk *walk, const GraphNode *node, const Access *at, int32_t viewed) {
  Layout layout = graph_layout(walk->fuser->graph, node);
  return follow(walk, &layout, at, viewed);
}

/* Copying a small part of a buffer out of the way lets an update have the buffer itself. */
static bool blocks_update(const Walk *walk, int32_t index, const Access *shown) {
  const NodeState *states = walk->fuser->states;
  int32_t base = node_at(walk, index)->operands[0], updater = states[base].updater;
  if (updater == NONE || !fuse_may_overwrite(node_at(walk, base))) return false;
  if (2 * states[index].size > states[base].size) return false;
  if (updater != walk->root)
    return states[index].position < states[updater].position &&
           states[updater].position < states[walk->root].position;
  Access target = access_to(walk, updater, shown);
  return !access_equal(&target, &walk->fusion->accesses[0]) ||
         node_at(walk, index)->prim == PRIM_GATHER || node_at(walk, updater)->prim == PRIM_SCATTER;
}

static int16_t inline_view(Walk *walk, int32_t index, const Access *at, int32_t viewed) {
  const GraphNode *node = node_at(walk, index);
  Access shown = follow_node(walk, node, at, viewed);
  if (blocks_update(walk, index, &shown)) restart_with_root(walk, index);
  if (node->prim == PRIM_VIEW)
    return inline_node(walk, node->operands[0], &shown, node->operands[0]);

  Expr gather = expr_like(walk, index);
  gather.operands[gather.operand_count++] = inline_node(walk, node->operands[1], at, viewed);
  gather.access = add_access(walk, node->operands[0], &shown);
  return add_expr(walk, gather);
}

static int16_t inline_unrolled(Walk *walk, int32_t index, const Access *at, int32_t viewed) {
  const GraphNode *node = node_at(walk, index), *operand = node_at(walk, node->operands[0]);
  int axis = fuser_unrolled_axis(walk->fuser, index);
  Layout term = layout_dense(operand->shape, operand->rank);
  term.shape[axis] = 1;
  Access shown = follow(walk, &term, at, viewed == NONE ? index : viewed);

  Expr total = {node->attribute, node->dtype, 2, .access = NONE, .node = index};
  total.operands[0] = inline_node(walk, node->operands[0], &shown, index);
  for (int64_t i = 1; i < operand->shape[axis]; i++) {
    shown.offset += term.strides[axis];
    total.operands[1] = inline_node(walk, node->operands[0], &shown, index);
    total.operands[0] = add_expr(walk, total);
  }
  return total.operands[0];
}

static Expr inline_operands(Walk *walk, int32_t index, const Access *at, int32_t viewed) {
  const GraphNode *node = node_at(walk, index);
  Expr expr = expr_like(walk, index);
  expr.operand_count = prim_table[node->prim].operand_count;
  for (int i = 0; i < expr.operand_count; i++) {
    if (i > 0 && node->operands[i] == node->operands[i - 1])
      expr.operands[i] = expr.operands[i - 1];
    else
      expr.operands[i] = inline_node(walk, node->operands[i], at, viewed);
  }
  return expr;
}

/* The operand is stored, so its buffer is loaded in another dtype. */
static int16_t load_words(Walk *walk, const GraphNode *node, const Access *at) {
  Access words = access_to(walk, node->operands[0], at);
  words.dtype = node->dtype;
  return fusion_add_load(walk->fuser->arena, walk->fusion, &words);
}

static int16_t compute_node(Walk *walk, int32_t index, const Access *at, int32_t viewed) {
  const GraphNode *node = node_at(walk, index);
  if (node->prim == PRIM_VIEW || node->prim == PRIM_GATHER)
    return inline_view(walk, index, at, viewed);
  if (node->prim == PRIM_WORDS) return load_words(walk, node, at);
  if (node->prim == PRIM_REDUCE) return inline_unrolled(walk, index, at, viewed);

  Expr expr = inline_operands(walk, index, at, viewed);
  if (node->prim == PRIM_EMPTY) {
    expr.prim = PRIM_CONSTANT;
  } else if (node->prim == PRIM_IOTA) {
    Access value = follow_node(walk, node, at, viewed);
    expr.access = add_access(walk, NONE, &value);
  } else if (node->prim == PRIM_CHECK_INDEX) {
    Access fault = {walk->fuser->graph->count, LT_INT64, walk->fuser->states[index].check};
    expr.access = fusion_add_access(walk->fuser->arena, walk->fusion, &fault);
  }
  return add_expr(walk, expr);
}

static int16_t inline_node(Walk *walk, int32_t index, const Access *at, int32_t viewed) {
  if (walk->must_restart) return NONE;
  if (!walk->fuser->states[index].is_root) return compute_node(walk, index, at, viewed);
  Access source = access_to(walk, index, at);
  return fusion_add_load(walk->fuser->arena, walk->fusion, &source);
}

/* With nothing to run along, only the first element of each row is left. */
static int16_t inline_along_axes(Walk *walk, const Access *at) {
  Expr expr = inline_operands(walk, walk->root, at, NONE);
  if (walk->fusion->inner) return add_expr(walk, expr);
  if (expr.prim == PRIM_ARGSORT)
    return add_expr(walk, (Expr){PRIM_CONSTANT, LT_INT64, .access = NONE, .node = walk->root});
  if (expr.prim != PRIM_CONTRACT) return expr.operands[0];
  expr.prim = PRIM_MULTIPLY;
  return add_expr(walk, expr);
}

/* The store's access is added first, where blocks_update looks for it. */
static void build_statement(Walk *walk) {
  Fusion *fusion = walk->fusion;
  const GraphNode *node = node_at(walk, walk->root);
  Access at = fusion_dense_access(fusion, fusion_all_axes(fusion), NONE, LT_INT64), target = at;
  if (prim_writes_into_base(node->prim)) {
    Layout layout = graph_layout(walk->fuser->graph, node);
    target = follow(walk, &layout, &at, NONE);
  } else if (node->prim == PRIM_REDUCE || node->prim == PRIM_CONTRACT) {
    target = fusion_dense_access(fusion, fusion_outer_axes(fusion), NONE, LT_INT64);
  }

  Store store = {add_access(walk, walk->root, &target), .offsets = NONE};
  if (node->prim == PRIM_SCATTER) {
    store.offsets = inline_node(walk, node->operands[2], &at, NONE);
    store.combine = (int16_t)node->attribute;
  }
  if (prim_writes_into_base(node->prim))
    store.value = inline_node(walk, node->operands[1], &at, NONE);
  else if (prim_works_along_axes(node->prim))
    store.value = inline_along_axes(walk, &at);
  else
    store.value = compute_node(walk, walk->root, &at, NONE);
  ARENA_PUSH(walk->fuser->arena, fusion->stores, fusion->store_count, store);
}

static Fusion loop_nest_of(const Graph *graph, const GraphNode *node) {
  static const FusionKind kinds[PRIM_COUNT] = {[PRIM_SCATTER] = FUSION_SCATTER,
                                               [PRIM_REDUCE] = FUSION_REDUCE,
                                               [PRIM_CONTRACT] = FUSION_CONTRACT,
                                               [PRIM_SCAN] = FUSION_SCAN,
                                               [PRIM_SORT] = FUSION_SORT,
                                               [PRIM_ARGSORT] = FUSION_SORT,
                                               [PRIM_DFT] = FUSION_DFT};
  const GraphNode *domain = node;
  if (prim_needs_own_loops(node->prim))
    domain = &graph->nodes[node->operands[prim_writes_into_base(node->prim) ? 1 : 0]];

  Fusion fusion = {kinds[node->prim]};
  for (int axis = 0; axis < domain->rank; axis++) {
    if (domain->shape[axis] == 1) continue;
    bool is_inner = node->prim == PRIM_SCATTER
                        ? node->strides[axis] == 0
                        : prim_works_along_axes(node->prim) && axis_in(node->axes, axis);
    fusion.inner |= (uint32_t)is_inner << fusion.rank;
    fusion.extents[fusion.rank++] = domain->shape[axis];
  }
  if (!fusion.inner && fusion.kind != FUSION_SCATTER) fusion.kind = FUSION_MAP;
  return fusion;
}

static void cut_if_too_wide(Walk *walk) {
  if (fusion_argument_bound(walk->fusion) <= FUSION_MOST_ARGUMENTS) return;
  const GraphNode *node = node_at(walk, walk->root);
  for (int i = 0; i < prim_table[node->prim].operand_count; i++)
    if (!walk->fuser->states[node->operands[i]].is_root &&
        prim_table[node_at(walk, node->operands[i])->prim].operand_count > 0)
      restart_with_root(walk, node->operands[i]);
}

static Fusion *make_statement(Fuser *fuser, int32_t root) {
  Fusion *fusion = arena_allocate(fuser->arena, 1, sizeof *fusion);
  *fusion = loop_nest_of(fuser->graph, &fuser->graph->nodes[root]);
  for (;;) {
    Walk walk = {fuser, root, fusion, .split.axis = NONE};
    build_statement(&walk);
    cut_if_too_wide(&walk);
    if (!walk.must_restart) break;
    fusion->expr_count = fusion->access_count = fusion->store_count = 0;
    if (walk.split.axis != NONE) fusion_split_axis(fusion, walk.split.axis, walk.split.factor);
  }
  fusion_coalesce(fusion);
  return fusion;
}

static void note_reader(Fuser *fuser, int32_t buffer, int32_t reader) {
  if (fuser->states[buffer].last_reader == NONE) fuser->states[buffer].last_reader = reader;
}

/* Consumers go first, because a walk may make new roots below itself. */
void fuser_inline_statements(Fuser *fuser) {
  for (int32_t position = fuser->graph->count - 1; position >= 0; position--) {
    int32_t index = fuser->order[position];
    const GraphNode *node = &fuser->graph->nodes[index];
    NodeState *state = &fuser->states[index];
    if (!node->is_output && state->last_reader == NONE) continue;
    if (node->prim == PRIM_INPUT || node->prim == PRIM_EMPTY) continue;

    const Fusion *fusion = state->statement = make_statement(fuser, index);
    for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
      if (expr_loads(expr)) note_reader(fuser, fusion->accesses[expr->access].buffer, index);
    if (prim_writes_into_base(node->prim) &&
        !prim_is_fill(fuser->graph->nodes[node->operands[0]].prim))
      note_reader(fuser, node->operands[0], index);
  }
}
