/* Sources, elementwise primitives and those along axes, on handles. */
#include "ops/record.h"

#include "graph/access.h"
#include "graph/capture.h"
#include "graph/random_stream.h"
#include "graph/scope.h"
#include "ops/op.h"

static inline lt_tensor *adopt(Node *node) {
  return scope_adopt(tensor_from_node(node));
}

lt_tensor *record_weak(Scalar value) {
  return scope_adopt(tensor_create_weak(value));
}

lt_tensor *record_weak_constant(Scalar value) {
  lt_tensor *weak = record_weak(value);
  if (weak) weak->is_constant = true;
  return weak;
}

static lt_tensor *fill(Prim prim, Scalar value, lt_dtype dtype, const int64_t *shape, int rank) {
  if (shape_check(shape, (size_t)rank, dtype) != LT_OK || !op_device()) return NULL;
  return scope_adopt(tensor_create(access_fill(prim, &value, dtype, shape, rank, op_device()),
                                   dtype, shape, rank));
}

lt_tensor *record_full(Scalar value, lt_dtype dtype, const int64_t *shape, int rank) {
  return fill(PRIM_SCALAR, value, dtype, shape, rank);
}

lt_tensor *record_constant(Scalar value, lt_dtype dtype, const int64_t *shape, int rank) {
  return fill(PRIM_CONSTANT, value, dtype, shape, rank);
}

lt_tensor *record_empty(lt_dtype dtype, const int64_t *shape, int rank) {
  return fill(PRIM_EMPTY, scalar_int(0), dtype, shape, rank);
}

lt_tensor *record_iota(const Layout *layout) {
  if (shape_check(layout->shape, (size_t)layout->rank, LT_INT64) != LT_OK || !op_device())
    return NULL;
  return adopt(build_iota(layout, op_device()));
}

lt_tensor *record_random_key(void) {
  if (!op_device()) return NULL;
  Capture *capture = thread_current->capture;
  Node *key =
      build_source(PRIM_SCALAR, capture ? 0 : random_next_key(), LT_UINT64, NULL, 0, op_device());
  if (key && capture) key->draw = ++capture->draws;
  return adopt(key);
}

/* The shape that operands broadcast to. It is most often that of one of them, and not copied. */
typedef struct Joint {
  const int64_t *shape;
  int rank;
  int64_t widened[LT_MAX_RANK];
} Joint;

static bool widen(Joint *joint, const Layout *other) {
  for (int axis = 0; axis < joint->rank; axis++)
    joint->widened[axis] = joint->shape[axis];
  joint->shape = joint->widened;
  return shape_broadcast(joint->widened, &joint->rank, other->shape, other->rank) == LT_OK &&
         shape_check(joint->shape, (size_t)joint->rank, LT_BOOL) == LT_OK;
}

static inline bool join(Joint *joint, lt_tensor *const *operands, int count) {
  joint->shape = NULL;
  joint->rank = 0;
  for (int i = 0; i < count; i++) {
    if (!operands[i]) return false;
    const Layout *other = &operands[i]->layout;
    if (joint->rank == 0) {
      joint->shape = other->shape;
      joint->rank = other->rank;
    } else if (other->rank && !shape_equal(joint->shape, joint->rank, other->shape, other->rank) &&
               !widen(joint, other)) {
      return false;
    }
  }
  return true;
}

lt_tensor *record_elementwise(Prim prim, uint64_t attribute, lt_dtype dtype, lt_tensor *a,
                              lt_tensor *b, lt_tensor *c) {
  lt_tensor *operands[] = {a, b, c};
  int count = prim_table[prim].operand_count;
  Joint joint;
  if (!join(&joint, operands, count)) return NULL;
  Thread *thread = thread_current;
  if (!thread->device && !op_device()) return NULL;
  Node *nodes[PRIM_MAX_OPERANDS] = {0};
  for (int i = 0; i < count && i < PRIM_MAX_OPERANDS && (i == 0 || nodes[i - 1]); i++) {
    lt_dtype wanted = prim == PRIM_WHERE && i == 0 ? LT_BOOL : dtype;
    nodes[i] = access_read_stored(thread, operands[i], wanted, joint.shape, joint.rank);
    if (!nodes[i])
      nodes[i] = access_read_as(operands[i], wanted, joint.shape, joint.rank, thread->device);
  }
  bool compares = prim_table[prim].compares;
  return adopt(
      build_elementwise(prim, attribute, compares ? LT_BOOL : dtype, nodes[0], nodes[1], nodes[2]));
}

lt_tensor *record_check(lt_tensor *indices, int64_t extent, unsigned flags) {
  lt_tensor *checked = record_elementwise(PRIM_CHECK_INDEX, flags, LT_INT64, indices,
                                          record_weak(scalar_int(extent)), NULL);
  if (!checked) return NULL;
  Node *node = checked->storage->node;
  node->site = check_site_create(thread_current, extent);
  return node->site ? checked : NULL;
}

lt_tensor *record_cast(lt_tensor *x, lt_dtype dtype) {
  if (!x || shape_check(x->layout.shape, (size_t)x->layout.rank, dtype) != LT_OK || !op_device())
    return NULL;
  Node *node = dtype == x->dtype
                   ? access_read_flat(x, op_device())
                   : access_read_as(x, dtype, x->layout.shape, x->layout.rank, op_device());
  return scope_adopt(tensor_create(node, dtype, x->layout.shape, x->layout.rank));
}

lt_tensor *record_bitcast(lt_tensor *x, lt_dtype dtype) {
  if (!x || !op_device()) return NULL;
  if (dtype == x->dtype) return record_cast(x, dtype);
  return adopt(build_elementwise(PRIM_BITCAST, 0, dtype, access_read(x, op_device()), NULL, NULL));
}

lt_tensor *record_words(lt_tensor *x) {
  return x && op_device() ? adopt(build_words(access_read(x, op_device()))) : NULL;
}

/* What is left of a shape after combining some axes, and how many elements go into each result. */
typedef struct Remainder {
  int64_t shape[LT_MAX_RANK];
  int rank;
  int64_t combined;
} Remainder;

static Remainder remainder_of(const int64_t *shape, int rank, unsigned axes, bool keep_axes) {
  Remainder left = {.combined = 1};
  for (int axis = 0; axis < rank; axis++) {
    bool is_combined = axes >> axis & 1;
    if (is_combined) left.combined *= shape[axis];
    if (!is_combined || keep_axes) left.shape[left.rank++] = is_combined ? 1 : shape[axis];
  }
  return left;
}

static lt_tensor *reduce_nothing(Prim combine, const lt_tensor *x, const Remainder *left) {
  if (x->dtype != LT_BOOL && (combine == PRIM_MAXIMUM || combine == PRIM_MINIMUM))
    return op_fail(LT_ERROR_SHAPE, "cannot take the %s of no elements, in %s",
                   prim_name(combine, 0), SHAPE_OF(x));
  Scalar identity = scalar_int(combine == PRIM_MULTIPLY || combine == PRIM_MINIMUM);
  return record_constant(identity, x->dtype, left->shape, left->rank);
}

lt_tensor *record_reduce(Prim combine, lt_tensor *x, unsigned axes, bool keep_axes) {
  if (!x || !op_device()) return NULL;
  Remainder left = remainder_of(x->layout.shape, x->layout.rank, axes, keep_axes);
  if (left.combined == 0) return reduce_nothing(combine, x, &left);
  if (axes == 0) return record_cast(x, x->dtype);
  return adopt(build_along(PRIM_REDUCE, combine, axes, x->dtype, left.shape, left.rank,
                           access_read(x, op_device()), NULL));
}

lt_tensor *record_contract(lt_tensor *a, lt_tensor *b, unsigned axes, bool keep_axes) {
  Joint joint;
  if (!join(&joint, (lt_tensor *[]){a, b}, 2) || !op_device()) return NULL;
  Remainder left = remainder_of(joint.shape, joint.rank, axes, keep_axes);
  if (left.combined == 0) return reduce_nothing(PRIM_ADD, a, &left);
  if (axes == 0) return record_elementwise(PRIM_MULTIPLY, 0, a->dtype, a, b, NULL);
  Node *first = access_read_as(a, a->dtype, joint.shape, joint.rank, op_device());
  Node *second = access_read_as(b, a->dtype, joint.shape, joint.rank, op_device());
  return adopt(build_along(PRIM_CONTRACT, 0, axes, a->dtype, left.shape, left.rank, first, second));
}

static lt_tensor *along_axis(Prim prim, uint64_t attribute, lt_tensor *x, int axis) {
  if (!x || !op_device()) return NULL;
  return adopt(build_along(prim, attribute, 1U << axis, prim == PRIM_ARGSORT ? LT_INT64 : x->dtype,
                           x->layout.shape, x->layout.rank, access_read(x, op_device()), NULL));
}

lt_tensor *record_scan(Prim combine, lt_tensor *x, int axis) {
  return along_axis(PRIM_SCAN, combine, x, axis);
}

lt_tensor *record_sort(Prim prim, lt_tensor *x, int axis) {
  return along_axis(prim, 0, x, axis);
}

lt_tensor *record_dft(lt_tensor *x, unsigned flags) {
  return along_axis(PRIM_DFT, flags, x, 1);
}
