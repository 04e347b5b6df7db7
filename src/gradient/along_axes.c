/* The gradients of reductions, contractions, scans, sorts and Fourier transforms. */
#include "gradient/sweep.h"

#include "ops/reduction.h"
#include "ops/view.h"

/* A result of combining some axes of `x`, stretched over them again. */
static lt_tensor *stretched(lt_tensor *result, const lt_tensor *x, unsigned axes) {
  Layout kept = x->layout;
  for (int axis = 0; axis < kept.rank; axis++)
    if (axes_have(axes, axis)) kept.shape[axis] = 1;
  return record_broadcast(record_reshape(result, kept.shape, kept.rank), x->layout.shape,
                          x->layout.rank);
}

static lt_tensor *flipped(lt_tensor *x, int64_t axis) {
  return lt_flip(x, &axis, 1);
}

/* The product of the elements before each. */
static lt_tensor *product_before(lt_tensor *x, int64_t axis) {
  return lt_slice(lt_cumulative_prod(x, axis, true, LT_DTYPE_DEFAULT), axis, 0, -1, 1);
}

/* The product of all the other elements along some axes. It divides by none, so zeros are fine. */
static lt_tensor *product_of_others(lt_tensor *x, unsigned axes) {
  int axis = __builtin_ctz(axes);
  lt_tensor *others =
      lt_multiply(product_before(x, axis), flipped(product_before(flipped(x, axis), axis), axis));
  unsigned rest = axes & (axes - 1);
  if (!rest) return others;
  return lt_multiply(others,
                     product_of_others(record_reduce(PRIM_MULTIPLY, x, 1U << axis, true), rest));
}

static lt_tensor *is_chosen(lt_tensor *x, lt_tensor *extreme) {
  return lt_logical_or(lt_equal(x, extreme), lt_isnan(x));
}

/* Tied extremes share it evenly. */
static lt_tensor *of_reduction(const Node *node, lt_tensor *x, lt_tensor *y, lt_tensor *g) {
  if (node->attribute == PRIM_ADD) return stretched(g, x, node->axes);
  if (node->attribute == PRIM_MULTIPLY)
    return lt_multiply(stretched(g, x, node->axes), product_of_others(x, node->axes));
  lt_tensor *chosen = is_chosen(x, stretched(y, x, node->axes));
  lt_tensor *ties = reduction_sum(converted(chosen, x->dtype), node->axes, false);
  lt_tensor *share = lt_divide(view_flatten(g), view_flatten(ties));
  return lt_where(chosen, stretched(share, x, node->axes), literal(0));
}

/* Moves `x` back along an axis, with zeros behind it. */
static lt_tensor *advanced(lt_tensor *x, int axis, int64_t distance) {
  if (!x) return NULL;
  lt_tensor *parts[] = {view_range(x, axis, distance, x->layout.shape[axis] - distance),
                        lt_zeros_like(view_range(x, axis, 0, distance), LT_DTYPE_DEFAULT, NULL)};
  return lt_concat(parts, 2, axis);
}

/* Solves r[i] = g[i] + x[i + 1] * r[i + 1] by doubling, which divides by nothing. */
static lt_tensor *of_running_product(lt_tensor *x, int axis, lt_tensor *g) {
  lt_tensor *factors = advanced(x, axis, 1);
  for (int64_t run = 1; run < x->layout.shape[axis]; run *= 2) {
    g = lt_add(g, lt_multiply(factors, advanced(g, axis, run)));
    factors = lt_multiply(factors, advanced(factors, axis, run));
  }
  return lt_multiply(product_before(x, axis), g);
}

static lt_tensor *sent_to(lt_tensor *indices, int axis, lt_tensor *g) {
  return lt_scatter_add(lt_zeros_like(g, LT_DTYPE_DEFAULT, NULL), indices, g, axis);
}

/* Of tied extremes, the latest has it. */
static lt_tensor *of_scan(const Node *node, lt_tensor *x, lt_tensor *y, lt_tensor *g) {
  int axis = __builtin_ctz(node->axes);
  if (node->attribute == PRIM_ADD)
    return flipped(record_scan(PRIM_ADD, flipped(g, axis), axis), axis);
  if (node->attribute == PRIM_MULTIPLY) return of_running_product(x, axis, g);
  lt_tensor *places = positions(x->layout.shape[axis], x->layout.rank - 1 - axis);
  return sent_to(record_scan(PRIM_MAXIMUM, lt_where(is_chosen(x, y), places, literal(0)), axis),
                 axis, g);
}

/* The adjoint is the other direction. In a packed spectrum, each frequency but the first stands for
 * two. */
static lt_tensor *of_transform(unsigned flags, lt_tensor *g) {
  if (!(flags & DFT_REAL)) return record_dft(g, flags ^ DFT_INVERSE);
  lt_tensor *is_paired = positions(g->layout.shape[1], 2);
  if (!(flags & DFT_INVERSE))
    return record_dft(lt_where(is_paired, lt_multiply(g, literal(0.5)), g), flags ^ DFT_INVERSE);
  g = record_dft(g, flags ^ DFT_INVERSE);
  return lt_where(is_paired, lt_add(g, g), g);
}

/* An operand is most often a broadcast view, and its gradient then another contraction. */
static bool pull_contraction(Sweep *sweep, const TapeEntry *entry, lt_tensor *cotangent) {
  for (int i = 0; i < 2; i++) {
    int32_t place = entry->operands[i];
    if (!sweep_varies(sweep, place)) continue;
    const TapeEntry *operand = sweep_entry(sweep, place);
    lt_tensor *other = sweep_value(sweep, entry->operands[1 - i]);
    lt_tensor *g = other ? stretched(cotangent, other, entry->node->axes) : NULL;
    bool is_view = operand->is_pulled && operand->prim == PRIM_VIEW;
    if (!g || !(is_view ? pull_through_view(sweep, place, g, other)
                        : cotangent_add(sweep, place, lt_multiply(g, other))))
      return false;
  }
  return true;
}

bool pull_along_axes(Sweep *sweep, int32_t place, lt_tensor *cotangent) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  if (entry->prim == PRIM_CONTRACT) return pull_contraction(sweep, entry, cotangent);
  lt_tensor *x = sweep_value(sweep, entry->operands[0]), *y = sweep_value(sweep, place), *gradient;
  int axis = __builtin_ctz(entry->node->axes);
  if (!x) return false;
  if (entry->prim == PRIM_DFT)
    gradient = of_transform((unsigned)entry->node->attribute, cotangent);
  else if (entry->prim == PRIM_SORT)
    gradient = sent_to(record_sort(PRIM_ARGSORT, x, axis), axis, cotangent);
  else
    gradient = (entry->prim == PRIM_SCAN ? of_scan : of_reduction)(entry->node, x, y, cotangent);
  return cotangent_add(sweep, entry->operands[0], gradient);
}
