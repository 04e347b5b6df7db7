/* The folds that nodes get as they are built. */
#include "graph/access.h"
#include "tests/tensors.h"

static const Node *node_of(const lt_tensor *tensor) {
  ck_assert_msg(tensor, "%s", lt_last_error());
  return tensor->storage->node;
}

SCOPED_TEST(a_weak_scalar_is_one_node_of_the_full_shape_and_final_dtype) {
  const Node *scalar =
      node_of(lt_add(lt_zeros(SHAPE(2, 3), LT_INT16, NULL), lt_scalar_i64(7)))->operands[1];
  ck_assert(node_prim(scalar) == PRIM_SCALAR && scalar->dtype == LT_INT16 && scalar->size == 6);
}

SCOPED_TEST(a_copy_shares_its_node) {
  lt_tensor *x = FLOATS(1, 2, 3, 4);
  ck_assert_ptr_eq(node_of(lt_copy(lt_reshape(x, SHAPE(2, 2)))), node_of(x));
}

SCOPED_TEST(a_view_of_a_view_is_one_view_or_none) {
  lt_tensor *x = lt_from_host((float[]){1, 2, 3, 4, 5, 6}, LT_FLOAT32, SHAPE(2, 3), NULL);
  lt_tensor *transposed = lt_copy(lt_matrix_transpose(x));
  ck_assert_ptr_eq(node_of(lt_copy(slice(transposed, 1, 3)))->operands[0], node_of(x));
  ck_assert_ptr_eq(node_of(lt_copy(lt_matrix_transpose(transposed))), node_of(x));
}

TEST(a_view_of_an_iota_is_an_iota) {
  Node *node = build_view(build_iota(&(Layout){1, 5, {10}, {2}}, NULL), &(Layout){1, 8, {3}, {-3}});
  ck_assert(node_prim(node) == PRIM_IOTA && node->offset == 21 && node->extents[1] == -6);
  node_release(node);
}

SCOPED_TEST(reading_back_a_write_gives_the_values_that_were_written) {
  lt_tensor *x = FLOATS(1, 2, 3, 4), *even = FLOATS(5, 6), *odd = FLOATS(7, 8);
  ASSERT_OK(lt_assign(lt_slice(x, 0, 0, 4, 2), even));
  ASSERT_OK(lt_assign(lt_slice(x, 0, 1, 4, 2), odd));
  ck_assert_ptr_eq(node_of(lt_copy(lt_slice(x, 0, 0, 4, 2))), node_of(even));
  ck_assert_ptr_eq(node_of(lt_copy(lt_slice(x, 0, 1, 4, 2))), node_of(odd));
  ASSERT_FLOATS(lt_copy(slice(x, 0, 2)), 5, 7);
}

SCOPED_TEST(an_empty_result_holds_no_operands_and_is_never_pending) {
  lt_tensor *empty = lt_exp(slice(FLOATS(1, 2), 1, 1));
  ck_assert(!node_of(empty)->operands[0] && !lt_tensor_is_pending(empty));
}
