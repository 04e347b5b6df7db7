/* Sums of cotangents. The gradient of a slice is a piece, and costs only its own elements. */
#include "gradient/sweep.h"

#include "executor/watch.h"
#include "graph/access.h"
#include "graph/scope.h"
#include "ops/reduction.h"

enum { MOST_PIECES_COMPARED = 32 };

static const Node *form_at(const Sweep *sweep, int32_t place) {
  return sweep_entry(sweep, place)->node;
}

/* A new reference to a term, in a dtype and shape of its size. */
static Node *read_shaped(lt_tensor *term, lt_dtype dtype, const int64_t *shape, int rank) {
  term = record_reshape(converted(term, dtype), shape, rank);
  if (term && watch_is_on() && watch_results(thread_current, &term, 1) != LT_OK) {
    error_prefix("its gradient");
    return NULL;
  }
  return term ? access_read(term, NULL) : NULL;
}

static Node *sum_of(Node *a, Node *b) {
  return build_elementwise(PRIM_ADD, 0, a ? a->dtype : LT_FLOAT32, a, b, NULL);
}

bool cotangent_add(Sweep *sweep, int32_t place, lt_tensor *term) {
  const Node *form = form_at(sweep, place);
  Node **whole = &sweep->cotangents[place].whole;
  Node *node = read_shaped(term, form->dtype, form->extents, form->rank);
  *whole = *whole ? sum_of(*whole, node) : node;
  return *whole;
}

bool cotangent_add_piece(Sweep *sweep, int32_t place, const Layout *layout, lt_tensor *values) {
  Node *node = read_shaped(values, form_at(sweep, place)->dtype, layout->shape, layout->rank);
  Piece *piece = node ? memory_allocate(sizeof *piece) : NULL;
  if (!piece) {
    node_release(node);
    return false;
  }
  *piece = (Piece){sweep->cotangents[place].pieces, node, *layout};
  sweep->cotangents[place].pieces = piece;
  return true;
}

/* The range of a layout's elements modulo `period`, or of the elements themselves if that is 0.
 * False if it wraps. Strides are positive. */
static bool find_range(const Layout *layout, int64_t period, int64_t *first, int64_t *last) {
  *first = *last = period ? layout->offset % period : layout->offset;
  for (int axis = 0; axis < layout->rank; axis++)
    *last += (layout->shape[axis] - 1) *
             (period ? layout->strides[axis] % period : layout->strides[axis]);
  return !period || *last < period;
}

/* It can err towards false. */
static bool are_apart(const Layout *a, const Layout *b) {
  for (int axis = -1; axis < a->rank; axis++) {
    int64_t period = axis < 0 ? 0 : a->strides[axis], a_first, a_last, b_first, b_last;
    if (find_range(a, period, &a_first, &a_last) && find_range(b, period, &b_first, &b_last) &&
        (a_last < b_first || b_last < a_first))
      return true;
  }
  return false;
}

/* How many elements the pieces have, or 0 if some may share one. */
static int64_t size_if_apart(const Piece *pieces) {
  int64_t size = 0, count = 0;
  for (const Piece *piece = pieces; piece; piece = piece->next) {
    if (++count > MOST_PIECES_COMPARED) return 0;
    for (const Piece *other = pieces; other != piece; other = other->next)
      if (!are_apart(&piece->layout, &other->layout)) return 0;
    size += piece->values->size;
  }
  return size;
}

static Node *total_of(const Cotangent *cotangent, const Node *form) {
  int64_t size = cotangent->whole ? 0 : size_if_apart(cotangent->pieces);
  Node *total = cotangent->whole
                    ? node_retain(cotangent->whole)
                    : build_source(size == form->size ? PRIM_EMPTY : PRIM_CONSTANT, 0, form->dtype,
                                   form->extents, form->rank, form->device);
  for (const Piece *piece = cotangent->pieces; piece && total; piece = piece->next) {
    Node *values = node_retain(piece->values);
    if (!size) values = sum_of(build_view(node_retain(total), &piece->layout), values);
    total = build_update(total, &piece->layout, values);
  }
  return total;
}

void cotangent_clear(Cotangent *cotangent) {
  node_release(cotangent->whole);
  for (Piece *piece = cotangent->pieces, *next; piece; piece = next) {
    next = piece->next;
    node_release(piece->values);
    memory_free(piece);
  }
  *cotangent = (Cotangent){0};
}

static Node *take_node(Sweep *sweep, int32_t place) {
  Node *total = total_of(&sweep->cotangents[place], form_at(sweep, place));
  cotangent_clear(&sweep->cotangents[place]);
  return total;
}

/* It counts as an argument of the open op, so LT_CHECK_NAN does not blame that for its NaN. */
static lt_tensor *watched(lt_tensor *cotangent) {
  return scope_adopt(cotangent) && op_accept_list(&cotangent, 1) ? cotangent : NULL;
}

lt_tensor *cotangent_take(Sweep *sweep, int32_t place) {
  const Node *form = form_at(sweep, place);
  return watched(tensor_create(take_node(sweep, place), form->dtype, form->extents, form->rank));
}

lt_tensor *cotangent_take_as(Sweep *sweep, int32_t place, const Port *port) {
  if (!cotangent_exists(sweep, place))
    return record_constant(scalar_int(0), port->dtype, port->shape, port->rank);
  return watched(port_tensor(port, take_node(sweep, place)));
}

static lt_tensor *unbroadcast(lt_tensor *term, const Port *port) {
  const Layout *layout = &term->layout;
  if (shape_check_broadcast(port->shape, port->rank, layout->shape, layout->rank) != LT_OK)
    return op_fail(LT_ERROR_SHAPE, "a gradient of %s does not fit a tensor of %s", SHAPE_OF(term),
                   shape_text(port->shape, port->rank).text);
  unsigned axes = 0;
  for (int axis = 0, added = layout->rank - port->rank; axis < layout->rank; axis++)
    if (axis < added || port->shape[axis - added] != layout->shape[axis]) axes |= 1U << axis;
  return axes ? reduction_sum(widened(term, term->dtype), axes, true) : term;
}

bool cotangent_add_as(Sweep *sweep, int32_t place, const Port *port, lt_tensor *term) {
  term = converted(unbroadcast(term, port), port->dtype);
  if (!term || term->size == 0) return term;
  return cotangent_add(sweep, place,
                       dtype_is(port->dtype, KIND_COMPLEX) ? record_as_real(term) : term);
}
