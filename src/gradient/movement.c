/* The gradients of the primitives that read and write elements. */
#include "gradient/sweep.h"

#include "graph/access.h"
#include "graph/scope.h"
#include "ops/selection.h"
#include "ops/view.h"

/* The layout of a gather, an update or a scatter, whose second operand has its shape. */
static Layout layout_of(const Sweep *sweep, const TapeEntry *entry) {
  const Node *node = entry->node, *positions = sweep_entry(sweep, entry->operands[1])->node;
  Layout layout = {.rank = positions->rank, .offset = node->offset};
  for (int axis = 0; axis < layout.rank; axis++) {
    layout.shape[axis] = positions->extents[axis];
    layout.strides[axis] = node->extents[node->rank + axis];
  }
  return layout;
}

static bool pull_gather(Sweep *sweep, const TapeEntry *entry, lt_tensor *cotangent) {
  Selection read = {layout_of(sweep, entry), sweep_value(sweep, entry->operands[1])};
  lt_tensor *total = cotangent_take(sweep, entry->operands[0]);
  return cotangent_add(sweep, entry->operands[0],
                       selection_write(total, read, cotangent, PRIM_ADD));
}

static bool add_if_varying(Sweep *sweep, int32_t place, lt_tensor *term) {
  return term && (!sweep_varies(sweep, place) || cotangent_add(sweep, place, term));
}

static bool pull_update(Sweep *sweep, const TapeEntry *entry, lt_tensor *cotangent) {
  Layout layout = layout_of(sweep, entry);
  if (!add_if_varying(sweep, entry->operands[1], record_view(cotangent, &layout))) return false;
  if (!sweep_varies(sweep, entry->operands[0])) return true;
  Node *zeros =
      build_source(PRIM_CONSTANT, 0, cotangent->dtype, layout.shape, layout.rank, op_device());
  Node *rest = build_update(access_read_flat(cotangent, NULL), &layout, zeros);
  return cotangent_add(sweep, entry->operands[0], scope_adopt(tensor_from_node(rest)));
}

/* result = base, with values combined into it. */
typedef struct Scatter {
  Selection written;
  lt_tensor *base, *values, *result;
} Scatter;

typedef struct Gradients {
  lt_tensor *base, *values;
} Gradients;

/* What `x`, which is like the base, has where each value goes. The selection is not of its axes. */
static lt_tensor *at_values(const Scatter *scatter, lt_tensor *x) {
  return selection_read(
      view_flatten(x),
      (Selection){scatter->written.layout, lt_maximum(scatter->written.offsets, literal(0))});
}

static lt_tensor *combined(const Scatter *scatter, lt_tensor *base, lt_tensor *values,
                           unsigned combine) {
  return values ? selection_write(base, scatter->written, values, combine) : NULL;
}

/* Of several writes to one element, only the last has a gradient. */
static Gradients of_replacing(const Scatter *scatter, lt_tensor *g) {
  const Layout *layout = &scatter->written.layout;
  Layout dense = layout_dense(layout->shape, layout->rank);
  lt_dtype counter = promote_for_count(shape_size(dense.shape, dense.rank));
  lt_tensor *numbers = converted(record_iota(&dense), counter);
  lt_tensor *winners = combined(scatter, record_empty(counter, g->layout.shape, g->layout.rank),
                                numbers, COMBINE_REPLACE);
  return (Gradients){
      combined(scatter, g, literal(0), COMBINE_REPLACE),
      lt_where(lt_equal(at_values(scatter, winners), numbers), at_values(scatter, g), literal(0))};
}

/* Ties share it evenly. */
static Gradients of_extreme(const Scatter *scatter, lt_tensor *g) {
  lt_tensor *base_wins = lt_equal(scatter->base, scatter->result);
  lt_tensor *value_wins = lt_equal(scatter->values, at_values(scatter, scatter->result));
  lt_tensor *share =
      lt_divide(g, combined(scatter, converted(base_wins, LT_INT32), value_wins, PRIM_ADD));
  return (Gradients){lt_where(base_wins, share, literal(0)),
                     lt_where(value_wins, at_values(scatter, share), literal(0))};
}

/* A factor, as a part that is never 0, and as itself if it is 0. */
typedef struct Factor {
  lt_tensor *is_zero, *nonzero, *zero;
} Factor;

static Factor factor_of(lt_tensor *x) {
  lt_tensor *is_zero = lt_equal(x, literal(0));
  return (Factor){is_zero, lt_where(is_zero, literal(1), x), lt_where(is_zero, x, literal(0))};
}

/* The product of the other factors of an element. One other zero stays a factor, for the sake of
 * second derivatives. */
static Gradients of_product(const Scatter *scatter, lt_tensor *g) {
  Factor base = factor_of(scatter->base), value = factor_of(scatter->values);
  lt_tensor *zeros = combined(scatter, converted(base.is_zero, LT_INT32), value.is_zero, PRIM_ADD);
  lt_tensor *other_zeros = lt_subtract(at_values(scatter, zeros), value.is_zero);
  lt_tensor *other_zero = lt_subtract(
      at_values(scatter, combined(scatter, base.zero, value.zero, PRIM_ADD)), value.zero);
  lt_tensor *rest =
      lt_where(lt_equal(other_zeros, literal(1)), other_zero, lt_equal(other_zeros, literal(0)));
  lt_tensor *all = lt_multiply(g, combined(scatter, base.nonzero, value.nonzero, PRIM_MULTIPLY));
  return (Gradients){combined(scatter, g, scatter->values, PRIM_MULTIPLY),
                     lt_multiply(lt_divide(at_values(scatter, all), value.nonzero), rest)};
}

static bool pull_scatter(Sweep *sweep, int32_t place, lt_tensor *g) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  Scatter scatter = {{layout_of(sweep, entry), sweep_value(sweep, entry->operands[2])},
                     sweep_value(sweep, entry->operands[0]),
                     sweep_value(sweep, entry->operands[1]),
                     sweep_value(sweep, place)};
  uint64_t combine = entry->node->attribute;
  Gradients gradients = combine == COMBINE_REPLACE ? of_replacing(&scatter, g)
                        : combine == PRIM_ADD      ? (Gradients){g, at_values(&scatter, g)}
                        : combine == PRIM_MULTIPLY ? of_product(&scatter, g)
                                                   : of_extreme(&scatter, g);
  lt_tensor *is_skipped = lt_less(scatter.written.offsets, literal(0));
  return add_if_varying(sweep, entry->operands[0], gradients.base) &&
         add_if_varying(sweep, entry->operands[1],
                        lt_where(is_skipped, literal(0), gradients.values));
}

bool pull_movement(Sweep *sweep, int32_t place, lt_tensor *cotangent) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  switch (entry->prim) {
  case PRIM_VIEW: return pull_through_view(sweep, place, cotangent, NULL);
  case PRIM_GATHER: return pull_gather(sweep, entry, cotangent);
  case PRIM_UPDATE: return pull_update(sweep, entry, cotangent);
  default: return pull_scatter(sweep, place, cotangent);
  }
}
