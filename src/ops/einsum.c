/* Einstein sums, as contractions of two operands at a time. */
#include "ops/einsum_order.h"
#include "ops/product.h"
#include "ops/reduction.h"
#include "ops/view.h"

#include <string.h>

typedef struct Factor {
  lt_tensor *tensor;
  EinsumTerm term;
} Factor;

/* The first axis with the label, or -1. */
static int axis_of(const EinsumTerm *term, uint8_t label) {
  const uint8_t *found = memchr(term->labels, label, (size_t)term->rank);
  return found ? (int)(found - term->labels) : -1;
}

/* Adds the labels of `from` that `term` lacks and that are in `filter`. */
static bool add_labels(EinsumTerm *term, const EinsumTerm *from, const bool *filter) {
  for (int axis = 0; axis < from->rank; axis++) {
    uint8_t label = from->labels[axis];
    if (axis_of(term, label) >= 0 || (filter && !filter[label])) continue;
    if (!check_result_rank((size_t)term->rank + 1)) return false;
    term->labels[term->rank++] = label;
  }
  return true;
}

/* A view with the axes of `order`, which has every label of the factor. */
static lt_tensor *arranged(const Factor *factor, const EinsumTerm *order) {
  int places[LT_MAX_RANK];
  for (int axis = 0; axis < factor->term.rank; axis++)
    places[axis] = axis_of(order, factor->term.labels[axis]);
  return view_place(factor->tensor, places, order->rank);
}

/* Operands broadcast against each other, but the axes of a diagonal must be equal. */
static bool find_extents(const EinsumEquation *equation, lt_tensor *const *tensors, int count,
                         int64_t *extents) {
  for (int label = 0; label < EINSUM_LABEL_COUNT; label++)
    extents[label] = 1;
  for (int i = 0; i < count; i++) {
    const EinsumTerm *term = &equation->operands[i];
    const int64_t *shape = tensors[i]->layout.shape;
    for (int axis = 0; axis < term->rank; axis++) {
      int64_t *extent = &extents[term->labels[axis]];
      if (*extent == 1) *extent = shape[axis];
      if (!REQUIRE(shape[axis] == shape[axis_of(term, term->labels[axis])] &&
                       (shape[axis] == 1 || shape[axis] == *extent),
                   LT_ERROR_SHAPE, "axis %d of operand %d, %s, differs from others of its label",
                   axis, i, SHAPE_OF(tensors[i])))
        return false;
    }
  }
  return true;
}

static void mark_labels(bool *marks, const EinsumTerm *term) {
  for (int axis = 0; axis < term->rank; axis++)
    marks[term->labels[axis]] = true;
}

/* Sums away the labels that are not wanted. */
static Factor summed(Factor factor, const bool *is_wanted) {
  EinsumTerm kept = {0};
  add_labels(&kept, &factor.term, is_wanted);
  EinsumTerm order = kept;
  add_labels(&order, &factor.term, NULL);
  lt_tensor *tensor = arranged(&factor, &order);
  if (order.rank > kept.rank)
    tensor = reduction_sum(tensor, axes_range(kept.rank, order.rank - kept.rank), false);
  return (Factor){tensor, kept};
}

/* Multiplies, and sums away the labels that are not wanted. Those of the result come in its order,
 * so that the last product needs no transposing. */
static Factor contracted(Factor a, Factor b, const bool *is_wanted, const EinsumTerm *result) {
  bool is_present[EINSUM_LABEL_COUNT] = {0};
  mark_labels(is_present, &a.term);
  mark_labels(is_present, &b.term);
  EinsumTerm kept = {0};
  if (!add_labels(&kept, result, is_present) || !add_labels(&kept, &a.term, is_wanted) ||
      !add_labels(&kept, &b.term, is_wanted))
    return (Factor){0};
  EinsumTerm order = kept;
  if (!add_labels(&order, &a.term, NULL) || !add_labels(&order, &b.term, NULL)) return (Factor){0};
  lt_tensor *product = product_contract(arranged(&a, &order), arranged(&b, &order), order.rank,
                                        order.rank - kept.rank);
  return (Factor){product, kept};
}

/* The labels of the result, and of every factor outside the pair. */
static void mark_wanted(bool *is_wanted, const EinsumTerm *result, const Factor *factors, int count,
                        EinsumPair pair) {
  memset(is_wanted, 0, EINSUM_LABEL_COUNT);
  mark_labels(is_wanted, result);
  for (int i = 0; i < count; i++)
    if (i != pair.first && i != pair.second) mark_labels(is_wanted, &factors[i].term);
}

static lt_tensor *evaluate(const EinsumEquation *equation, lt_tensor *const *tensors, int count,
                           const EinsumPair *pairs, lt_dtype dtype) {
  Factor factors[EINSUM_MAX_OPERANDS] = {0};
  bool is_wanted[EINSUM_LABEL_COUNT];
  for (int i = 0; i < count; i++)
    factors[i] = (Factor){product_operand(tensors[i], dtype), equation->operands[i]};
  for (int i = 0; i < count; i++) {
    mark_wanted(is_wanted, &equation->result, factors, count, (EinsumPair){i, i});
    factors[i] = summed(factors[i], is_wanted);
    if (!factors[i].tensor) return NULL;
  }
  for (const EinsumPair *pair = pairs; pair < pairs + count - 1; pair++) {
    Factor *first = &factors[pair->first], *second = &factors[pair->second];
    mark_wanted(is_wanted, &equation->result, factors, count, *pair);
    *first = contracted(*first, *second, is_wanted, &equation->result);
    *second = (Factor){0};
    if (!first->tensor) return NULL;
  }
  return record_cast(arranged(&factors[0], &equation->result), dtype);
}

lt_tensor *lt_einsum(const char *equation, lt_tensor *const *tensors, size_t count) {
  TRACK_OP(einsum);
  if (!check_list("tensors", tensors, count, EINSUM_MAX_OPERANDS) ||
      !op_accept_list(tensors, count) ||
      !REQUIRE(equation && count > 0, LT_ERROR_ARGUMENT, "needs an equation and a tensor"))
    return NULL;
  int ranks[EINSUM_MAX_OPERANDS];
  for (size_t i = 0; i < count; i++)
    ranks[i] = tensors[i]->layout.rank;
  EinsumEquation parsed;
  int64_t extents[EINSUM_LABEL_COUNT];
  lt_dtype dtype = promote_list(tensors, count, KINDS_ALL);
  if (!dtype || !einsum_parse(equation, ranks, (int)count, &parsed) ||
      !find_extents(&parsed, tensors, (int)count, extents))
    return NULL;
  EinsumPair pairs[EINSUM_MAX_OPERANDS];
  einsum_order(&parsed, (int)count, extents, pairs);
  return op_return(evaluate(&parsed, tensors, (int)count, pairs, dtype));
}
