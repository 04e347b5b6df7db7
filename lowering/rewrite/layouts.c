/* Layouts: keeps the channels of a convolutional network innermost, from its first layer to its
 * last.
 *
 * A convolution puts its channels last, and so does sampling. Each later node takes the order of
 * axes that its operands have, so elementwise steps, pooling, resizing, padding and concatenation
 * move nothing. Only an output, and the operand of a primitive that has no rule here, go back to
 * row-major order. */
#include "lowering/rewrite/convolutions.h"
#include "lowering/rewrite/placing.h"
#include "lowering/rewrite/reshapes.h"
#include "lowering/rewrite/rewrite.h"
#include "lowering/rewrite/takes.h"

typedef enum Demand { DEMAND_NOTHING, DEMAND_CHANNELS_LAST, DEMAND_PLANES } Demand;

/* What is known of an old node before any is placed. */
typedef struct Facts {
  bool feeds_contraction;
  bool feeds_convolution; /* with no other contraction on the way */
  uint8_t demand;         /* a Demand, of the convolution whose input it is */
  int32_t consumers;
  Needs needs; /* of a convolution */
} Facts;

typedef struct Layouts {
  Placing placing;
  Facts *facts;
  const bool *is_blend;
} Layouts;

static const GraphNode *old_node(const Layouts *pass, int32_t index) {
  return &pass->placing.old->nodes[index];
}

static const GraphNode *operand_of(const Layouts *pass, const GraphNode *node, int i) {
  return old_node(pass, node->operands[i]);
}

static bool is_padding(const Layouts *pass, const GraphNode *node) {
  return node->prim == PRIM_UPDATE && prim_is_fill(operand_of(pass, node, 0)->prim) &&
         operand_of(pass, node, 1)->rank == node->rank;
}

/* A convolution by itself is not worth two transpositions, unless they save multiplications,
 * or its padding does the first. */
static bool should_turn(const Layouts *pass, int32_t index) {
  const GraphNode *node = old_node(pass, index);
  Needs needs = pass->facts[index].needs;
  if (needs.wants_planes) return false;
  return pass->facts[index].feeds_contraction || pass->placing.places[node->operands[0]].map ||
         needs.suits_winograd ||
         (needs.gains_from_channels &&
          is_padding(pass, operand_of(pass, operand_of(pass, node, 0), 0)));
}

static void survey(Layouts *pass, const Target *target) {
  for (int32_t index = pass->placing.old->count - 1; index >= 0; index--) {
    const GraphNode *node = old_node(pass, index);
    Facts *own = &pass->facts[index];
    bool convolves = is_convolution(pass->placing.old, node);
    for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
      Facts *operand = &pass->facts[node->operands[i]];
      operand->feeds_convolution |=
          node->prim == PRIM_CONTRACT ? convolves : own->feeds_convolution;
      operand->feeds_contraction |= node->prim == PRIM_CONTRACT || own->feeds_contraction;
      operand->consumers++;
    }
    if (!convolves) continue;
    const GraphNode *x = operand_of(pass, node, 0);
    int tap_axes = x->rank - first_summed_axis(node) - 1;
    own->needs = convolution_needs(pass->placing.old, node, target);
    if (own->needs.wants_planes)
      pass->facts[x->operands[0]].demand = DEMAND_PLANES;
    else if (should_turn(pass, index) && own->needs.vector_axis >= 0 &&
             operand_of(pass, x, 0)->rank == FIRST_PIXEL_AXIS + tap_axes)
      pass->facts[x->operands[0]].demand = DEMAND_CHANNELS_LAST;
  }
}

/* The order in which an old node lies. False if it is row-major, or is a broadcast. */
static bool find_order(const Layouts *pass, int32_t index, Order *order) {
  Layout located;
  if (!placing_find_turned(&pass->placing, index, &located)) return false;
  *order = order_of_strides(&located);
  return !order_is_row_major(order);
}

static void copy_node(Layouts *pass, int32_t index) {
  Placing *placing = &pass->placing;
  GraphNode copy = *old_node(pass, index);
  for (int i = 0; i < prim_table[copy.prim].operand_count; i++)
    copy.operands[i] = placing_row_major(placing, copy.operands[i]);
  placing_set(placing, index, ARENA_PUSH(placing->arena, placing->nodes, placing->count, copy),
              NULL);
}

/* Makes the node from new operands whose axes are in `order`. */
static void add_in_order(Layouts *pass, int32_t index, GraphNode model, const Order *order) {
  const GraphNode *domain = operand_of(pass, old_node(pass, index), 0);
  uint32_t dropped = prim_works_along_axes(model.prim) ? model.axes : 0;
  model.axes = 0;
  for (int position = 0; position < order->rank; position++)
    model.axes |= (dropped >> order->axes[position] & 1) << position;
  Layout map = order_map(order, domain->shape, dropped), ordered = order_apply(order, &map);
  placing_set(&pass->placing, index, placing_add(&pass->placing, model, &ordered), &map);
}

static bool follow_operands(Layouts *pass, int32_t index) {
  GraphNode model = *old_node(pass, index);
  int count = prim_table[model.prim].operand_count, leader = 0;
  Order order;
  while (leader < count && !find_order(pass, model.operands[leader], &order))
    leader++;
  if (leader == count) return false;
  for (int i = 0; i < count; i++)
    model.operands[i] = placing_in_order(&pass->placing, model.operands[i], &order);
  add_in_order(pass, index, model, &order);
  return true;
}

static bool shows_channels_last(const GraphNode *node) {
  return node->prim == PRIM_VIEW && node->rank > FIRST_PIXEL_AXIS &&
         node->strides[GROUP_AXIS] == 1 && node->strides[node->rank - 1] > 1;
}

/* As where the heads of attention go back to being channels. A convolution's windows, which repeat
 * elements, do not count. */
static bool moves_vectors_outwards(const GraphNode *view, const GraphNode *operand) {
  if (graph_size(view) > graph_size(operand)) return false;
  for (int axis = GROUP_AXIS; axis < view->rank - 1; axis++)
    if (suits_vectors(view->shape[axis], view->strides[axis]))
      return view->strides[view->rank - 1] > 1;
  return false;
}

/* Whether a view shows a row-major node as a feature map that lies in another order. That is an
 * input, sampled pixels, or the result of layers that work on each pixel's channels, as a layer
 * norm and attention do. */
static bool turns_operand(const Layouts *pass, int32_t index) {
  const GraphNode *view = old_node(pass, index), *operand = operand_of(pass, view, 0);
  if (operand->prim == PRIM_INPUT)
    return view->rank > FIRST_PIXEL_AXIS && view->strides[view->rank - 1] > 1;
  if (pass->facts[index].feeds_convolution)
    return shows_channels_last(view) || moves_vectors_outwards(view, operand);
  return shows_channels_last(view) && pass->is_blend[view->operands[0]];
}

static bool follow_view(Layouts *pass, int32_t index) {
  const GraphNode *node = old_node(pass, index);
  Place shown = pass->placing.places[node->operands[0]];
  Layout layout = graph_layout(pass->placing.old, node), located;
  if (!(shown.map || turns_operand(pass, index)) ||
      !placing_locate(&pass->placing, node->operands[0], &layout, &located))
    return false;
  placing_set(&pass->placing, index, shown.node, &located);
  return true;
}

static bool choose_update_order(const Layouts *pass, int32_t index, Order *order) {
  const GraphNode *node = old_node(pass, index);
  if (operand_of(pass, node, 1)->rank != node->rank ||
      operand_of(pass, node, 0)->rank != node->rank)
    return false;
  if (!is_padding(pass, node)) return find_order(pass, node->operands[0], order);
  if (node->is_output || pass->facts[index].demand == DEMAND_PLANES) return false;
  if (pass->facts[index].demand == DEMAND_NOTHING)
    return find_order(pass, node->operands[1], order);
  *order = order_row_major(node->rank);
  order_move_back(order, GROUP_AXIS, 2, node->rank);
  return true;
}

/* What is padded and also read as it is, as by a residual connection, is stored only once. */
static void read_from_padded(Layouts *pass, const GraphNode *padding, int32_t padded,
                             const Layout *interior) {
  int32_t values = padding->operands[1];
  const GraphNode *view = old_node(pass, values);
  if (view->prim == PRIM_VIEW) {
    Layout layout = graph_layout(pass->placing.old, view);
    values = view->operands[0];
    if (!layout_is_contiguous(&layout) || graph_size(old_node(pass, values)) != graph_size(view))
      return;
  }
  if (pass->placing.places[values].map) placing_set(&pass->placing, values, padded, interior);
}

static bool follow_update(Layouts *pass, int32_t index) {
  Placing *placing = &pass->placing;
  const GraphNode *node = old_node(pass, index);
  Order order;
  if (!choose_update_order(pass, index, &order)) return false;
  Layout map = order_map(&order, node->shape, 0), written = graph_layout(placing->old, node);
  if (!layout_compose(&map, &written, &written)) return false;

  GraphNode model = *node;
  for (int i = 0; i < 2; i++)
    model.operands[i] = placing_in_order(placing, node->operands[i], &order);
  model.shape = placing->nodes[model.operands[0]].shape;
  Layout ordered = order_apply(&order, &written);
  placing_set(placing, index, placing_add(placing, model, &ordered), &map);
  const GraphNode *base = operand_of(pass, node, 0);
  if (pass->facts[index].consumers == 1 && pass->facts[index].demand == DEMAND_CHANNELS_LAST &&
      prim_is_fill(base->prim))
    read_from_padded(pass, node, placing->places[index].node, &written);
  return true;
}

/* Copies the input of a convolution so that the axis with this stride is innermost, and shows
 * `windows` in the copy. False if they do not keep to that axis. */
static bool transpose_input(Placing *placing, int32_t *input, Layout *windows, int axis) {
  GraphNode source = placing->nodes[*input];
  int64_t plane = windows->strides[axis], channels = windows->shape[axis];
  if (axis != GROUP_AXIS) channels *= windows->shape[GROUP_AXIS];
  if (plane < 1 || graph_size(&source) % (plane * channels) != 0) return false;
  Layout planes =
      layout_dense((int64_t[]){graph_size(&source) / plane / channels, channels, plane}, 3);
  Order order = {3, {0, 2, 1}};
  Layout map = order_map(&order, planes.shape, 0), pixels = order_apply(&order, &planes);
  if (!layout_compose(&map, windows, windows)) return false;
  *input = placing_copy(placing, *input, &pixels);
  return true;
}

/* No tile packs the weight of a single output, so it is copied into the order of the depth. */
static int32_t copy_filter(Placing *placing, int32_t weight, const Order *order) {
  int32_t shown = placing_in_order(placing, weight, order);
  GraphNode view = placing->nodes[shown];
  if (view.prim != PRIM_VIEW) return shown;
  Layout layout = graph_layout(&(Graph){placing->nodes, placing->count}, &view);
  return placing_copy_once(placing, view.operands[0], layout, rewrite_still_axes(&view));
}

static bool turn_convolution(Layouts *pass, int32_t index) {
  Placing *placing = &pass->placing;
  GraphNode model = *old_node(pass, index);
  if (!should_turn(pass, index)) return false;
  const GraphNode *x = operand_of(pass, &model, 0);
  Layout windows = graph_layout(placing->old, x);
  int32_t input = placing->places[x->operands[0]].node;
  if (!placing_locate(placing, x->operands[0], &windows, &windows)) {
    input = placing_row_major(placing, x->operands[0]);
    windows = graph_layout(placing->old, x);
  }
  int channel = first_summed_axis(&model), axis = pass->facts[index].needs.vector_axis;
  if (axis >= 0 && windows.strides[axis] != 1) transpose_input(placing, &input, &windows, axis);

  /* The depth is summed in the order in which the input lies. */
  Order order = order_row_major(x->rank);
  order_move_back(&order, GROUP_AXIS, 2, channel);
  if (windows.strides[channel] == 1) order_move_back(&order, channel, 1, x->rank);
  windows = order_apply(&order, &windows);
  model.operands[0] = placing_view(placing, input, &windows);
  bool is_dot_product = x->shape[GROUP_AXIS] * x->shape[OUTPUT_AXIS] == 1 && axis == channel;
  model.operands[1] =
      (is_dot_product ? copy_filter : placing_in_order)(placing, model.operands[1], &order);
  add_in_order(pass, index, model, &order);
  return true;
}

/* The outer axis along which a factor that has been turned is contiguous, or -1. */
static int find_channel_axis(const Layouts *pass, const GraphNode *product, int side) {
  const GraphNode *factor = operand_of(pass, product, side);
  const Layout *map = pass->placing.places[product->operands[side]].map;
  for (int axis = 0; map && map->rank == factor->rank && axis < map->rank; axis++)
    if (!(product->axes >> axis & 1) && factor->shape[axis] > 1 && map->strides[axis] == 1)
      return axis;
  return -1;
}

/* A sum over the batch and the pixels is made with the channels last, and then goes back to the
 * order of the weight whose gradient it is. */
static bool turn_weight_gradient(Layouts *pass, int32_t index) {
  Placing *placing = &pass->placing;
  GraphNode model = *old_node(pass, index);
  if (__builtin_popcount(model.axes) < 2) return false;
  int axis = find_channel_axis(pass, &model, 1);
  if (axis < 0) axis = find_channel_axis(pass, &model, 0);
  if (axis < 0 || axis > first_summed_axis(&model)) return false;
  Order order = order_row_major(operand_of(pass, &model, 0)->rank);
  order_move_back(&order, axis, 1, first_summed_axis(&model));
  for (int i = 0; i < 2; i++)
    model.operands[i] = placing_in_order(placing, model.operands[i], &order);
  add_in_order(pass, index, model, &order);
  placing_set(placing, index, placing_row_major(placing, index), NULL);
  return true;
}

/* False if the node stays row-major. */
static bool turn_node(Layouts *pass, int32_t index) {
  Prim prim = old_node(pass, index)->prim;
  switch (prim) {
  case PRIM_VIEW:
    return follow_view(pass, index) ||
           (pass->facts[index].feeds_contraction &&
            reshape_reorder_operand(&pass->placing, index) && follow_view(pass, index));
  case PRIM_GATHER: return take_follow_operand(&pass->placing, index);
  case PRIM_UPDATE: return follow_update(pass, index);
  case PRIM_CONTRACT:
    return (is_convolution(pass->placing.old, old_node(pass, index))
                ? turn_convolution
                : turn_weight_gradient)(pass, index);
  default:
    return (prim_is_elementwise(prim) || prim == PRIM_REDUCE) && follow_operands(pass, index);
  }
}

static void add_output(Layouts *pass, int32_t index) {
  const GraphNode *node = old_node(pass, index);
  Layout dense = layout_dense(node->shape, node->rank);
  GraphNode view = {.prim = PRIM_VIEW, .dtype = node->dtype};
  view.operands[0] = placing_row_major(&pass->placing, index);
  int32_t output = placing_add(&pass->placing, view, &dense);
  pass->placing.nodes[output].is_output = true;
}

static bool has_feature_maps(const Graph *graph, const bool *is_blend) {
  for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
    if (is_convolution(graph, node) || (shows_channels_last(node) && is_blend[node->operands[0]]))
      return true;
  return false;
}

Graph rewrite_layouts(Arena *arena, const Graph *graph, const Target *target) {
  const bool *is_blend = take_find_blends(arena, graph);
  if (!has_feature_maps(graph, is_blend)) return *graph;

  Layouts pass = {{arena, graph, arena_allocate(arena, graph->count, sizeof(Place))},
                  arena_allocate(arena, graph->count, sizeof(Facts)),
                  is_blend};
  survey(&pass, target);
  for (int32_t index = 0; index < graph->count; index++) {
    pass.placing.origin = graph->nodes[index].origin;
    if (!turn_node(&pass, index))
      copy_node(&pass, index);
    else if (graph->nodes[index].is_output)
      add_output(&pass, index);
  }
  return (Graph){pass.placing.nodes, pass.placing.count};
}
