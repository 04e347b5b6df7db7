/* Reading and writing the elements that indices pick, in any dtype. */
#include "ops/selection.h"

#include "ops/view.h"

/* An element that is picked by its index costs about as much as this many in a dense pass. */
enum { SPARSE_RATIO = 8 };

lt_tensor *selection_offsets(lt_tensor *indices, int64_t extent, int64_t stride, SelectionUse use) {
  if (!indices) return NULL;
  if (!dtype_is(indices->dtype, KIND_INTEGER))
    return op_fail(LT_ERROR_DTYPE, "indices are integers, not %s", dtype_name(indices->dtype));
  if (extent == 0 && indices->size > 0)
    return op_fail(LT_ERROR_INDEX, "every index is out of range for an extent of 0");
  return lt_multiply(record_check(indices, extent, NEGATIVE_FROM_END | use), given_int(stride));
}

lt_tensor *selection_add_offsets(lt_tensor *a, lt_tensor *b, SelectionUse use) {
  if (use == FOR_READING) return lt_add(a, b);
  return lt_where(lt_less(lt_minimum(a, b), literal(0)), literal(-1), lt_add(a, b));
}

/* Makes a selection of complex numbers pick both of their parts. */
static bool select_parts(Selection *selection) {
  Layout *layout = &selection->layout;
  layout->offset *= 2;
  for (int axis = 0; axis < layout->rank; axis++)
    layout->strides[axis] *= 2;
  selection->offsets = view_insert_axis(lt_multiply(selection->offsets, literal(2)), -1);
  return view_append_axis(layout, 2, 1);
}

static bool check_selection(const lt_tensor *x, const Selection *selection) {
  return x && selection->offsets &&
         shape_check(selection->layout.shape, selection->layout.rank, x->dtype) == LT_OK;
}

/* Offsets step along axes of `x`. So they take whole slices if its later axes are all taken. */
static GatherFlags flags_for(const lt_tensor *x, const Layout *picked) {
  int64_t slice = 1, whole = 1;
  for (int axis = picked->rank - 1;
       axis >= 0 && (picked->strides[axis] || picked->shape[axis] == 1); axis--)
    slice *= picked->shape[axis];
  for (int axis = x->layout.rank - 1; axis >= 0 && whole < slice; axis--)
    whole *= x->layout.shape[axis];
  return whole == slice ? GATHER_SLICES : GATHER_ANYWHERE;
}

lt_tensor *selection_read(lt_tensor *x, Selection selection) {
  if (!check_selection(x, &selection)) return NULL;
  if (!dtype_is(x->dtype, KIND_COMPLEX))
    return record_gather(x, &selection.layout, selection.offsets, flags_for(x, &selection.layout));
  if (!select_parts(&selection)) return NULL;
  return record_as_complex(
      record_gather(record_as_real(x), &selection.layout, selection.offsets, GATHER_ANYWHERE));
}

/* Whether two positions may pick the same element. */
static bool may_collide(const Layout *layout) {
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->shape[axis] > 1 && layout->strides[axis] == 0) return true;
  return false;
}

static lt_tensor *scatter(lt_tensor *x, const Selection *selection, lt_tensor *values,
                          unsigned combine) {
  return record_scatter(x, &selection->layout, values, selection->offsets, combine);
}

/* Combines 16-bit floats in float32. A few writes to a large `x` touch only their own elements. */
static lt_tensor *scatter_widened(lt_tensor *x, const Selection *selection, lt_tensor *values,
                                  unsigned combine) {
  if (shape_size(selection->layout.shape, selection->layout.rank) > x->size / SPARSE_RATIO)
    return converted(scatter(widened(x, x->dtype), selection, values, combine), x->dtype);
  lt_tensor *totals = record_empty(LT_FLOAT32, x->layout.shape, x->layout.rank);
  Selection read = {selection->layout, lt_maximum(selection->offsets, literal(0))};
  totals = scatter(totals, selection, selection_read(x, read), COMBINE_REPLACE);
  totals = scatter(totals, selection, values, combine);
  return scatter(x, selection, selection_read(totals, read), COMBINE_REPLACE);
}

lt_tensor *selection_write(lt_tensor *x, Selection selection, lt_tensor *values, unsigned combine) {
  if (!check_selection(x, &selection)) return NULL;
  values =
      record_broadcast(converted(values, x->dtype), selection.layout.shape, selection.layout.rank);
  combine = combine_for(combine, x->dtype);
  bool rounds = combine == PRIM_ADD || combine == PRIM_MULTIPLY;
  if (rounds && promote_for_compute(x->dtype) != x->dtype && may_collide(&selection.layout))
    return scatter_widened(x, &selection, values, combine);
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return scatter(x, &selection, values, combine);
  if (!select_parts(&selection)) return NULL;
  return record_as_complex(scatter(record_as_real(x), &selection, record_as_real(values), combine));
}

lt_tensor *selection_find_nonzero(lt_tensor *x) {
  lt_tensor *is_set = view_flatten(converted(x, LT_BOOL));
  int64_t count = 0;
  if (!is_set) return NULL;
  if (is_set->size == 0) return record_empty(LT_INT64, &count, 1);
  lt_dtype counter = promote_for_count(is_set->size);
  lt_tensor *so_far = lt_cumulative_sum(is_set, 0, false, counter);
  lt_tensor *last = converted(lt_select(so_far, 0, -1), LT_INT64);
  if (!last || op_read(last, &count)) return NULL;
  /* Every position goes to the next free slot, where the last write stays. A choice between slots
   * would compile to a branch that no core can predict. */
  lt_tensor *slots = record_empty(LT_INT64, (int64_t[]){count + 1}, 1);
  Selection selection = {{.rank = 1, .shape = {is_set->size}},
                         converted(lt_subtract(so_far, is_set), LT_INT64)};
  slots = selection_write(slots, selection, positions(is_set->size, 0), COMBINE_REPLACE);
  return view_range(slots, 0, 0, count);
}
