/* Writes, and what views and earlier readers see of them. */
#include "tests/tensors.h"

static lt_tensor *square(void) {
  return lt_from_host((float[]){1, 2, 3, 4}, LT_FLOAT32, SHAPE(2, 2), NULL);
}

SCOPED_TEST(an_operand_that_overlaps_the_target_is_read_first) {
  lt_tensor *a = square(), *b = square();
  ASSERT_OK(lt_add_inplace(a, lt_matrix_transpose(a)));
  ASSERT_FLOATS(a, 2, 5, 5, 8);
  ASSERT_OK(lt_matmul_out(b, b, b));
  ASSERT_FLOATS(b, 7, 10, 15, 22);
}

SCOPED_TEST(a_view_and_its_base_see_each_other_across_syncs) {
  lt_tensor *x = lt_zeros(SHAPE(4), LT_FLOAT32, NULL), *v = slice(x, 1, 3);
  ASSERT_OK(lt_sync());
  ASSERT_OK(lt_add_inplace(v, number(1)));
  ASSERT_OK(lt_sync());
  ASSERT_OK(lt_multiply_inplace(x, number(2)));
  ASSERT_FLOATS(x, 0, 2, 2, 0);
  ASSERT_FLOATS(v, 2, 2);
}

SCOPED_TEST(an_earlier_reader_keeps_what_it_saw) {
  lt_tensor *x = FLOATS(1, 2), *negated = lt_negative(x), *copy = lt_copy(x);
  ASSERT_OK(lt_assign(slice(x, 0, 1), number(9)));
  ASSERT_FLOATS(x, 9, 2);
  ASSERT_FLOATS(negated, -1, -2);
  ASSERT_FLOATS(copy, 1, 2);
}

SCOPED_TEST(out_may_be_a_strided_view) {
  lt_tensor *x = lt_zeros(SHAPE(4), LT_FLOAT32, NULL);
  ASSERT_OK(lt_add_out(FLOATS(1, 2), FLOATS(10, 20), lt_slice(x, 0, 0, 4, 2)));
  ASSERT_FLOATS(x, 11, 0, 22, 0);
}

SCOPED_TEST(a_resized_tensor_keeps_its_dtype_and_its_views) {
  lt_tensor *x = FLOATS(1, 2, 3), *tail = slice(x, 1, 3);
  ASSERT_OK(lt_copy_from_and_resize(INTEGERS(7, 8), x));
  ASSERT_FLOATS(x, 7, 8);
  ASSERT_FLOATS(tail, 8, 3);
  ASSERT_OK(lt_copy_from_and_resize(square(), x));
  ck_assert_uint_eq(lt_tensor_rank(x), 2);
  ASSERT_FLOATS(lt_negative(x), -1, -2, -3, -4);
  ASSERT_FLOATS(tail, 2, 3);
}

SCOPED_TEST(a_refused_write_changes_nothing) {
  lt_tensor *x = FLOATS(1, 2), *integers = INTEGERS(1, 2);
  ck_assert_int_ne(lt_copy_from_and_resize(square(), slice(x, 0, 1)), LT_OK);
  ASSERT_ERROR(LT_ERROR_SHAPE, "cannot resize a view from [1] to [2,2]");
  ck_assert_int_ne(lt_copy_from_and_resize(square(), lt_broadcast_to(x, SHAPE(2, 2))), LT_OK);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "overlap");
  ck_assert_int_ne(lt_copy_from_and_resize(x, integers), LT_OK);
  ASSERT_ERROR(LT_ERROR_DTYPE, "cannot write float32 to a tensor of int64");
  ck_assert_int_ne(lt_copy_from_and_resize(x, number(1)), LT_OK);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "weak scalar");
  ASSERT_FLOATS(x, 1, 2);
  ASSERT_FLOATS(lt_astype(integers, LT_FLOAT32), 1, 2);
}

SCOPED_TEST(the_parts_of_a_complex_tensor_are_views) {
  lt_tensor *z = lt_astype(FLOATS(1, 2), LT_COMPLEX64);
  ASSERT_OK(lt_assign(lt_imag(z), FLOATS(3, 4)));
  float parts[4];
  ASSERT_OK(lt_to_host(lt_flip(z, NULL, 0), parts, sizeof parts));
  ck_assert(parts[0] == 2 && parts[1] == 4 && parts[2] == 1 && parts[3] == 3);
}

SCOPED_TEST(a_reshape_is_a_view_just_where_strides_allow) {
  lt_tensor *x = square();
  ck_assert(lt_tensor_shares_storage(x, lt_reshape(x, SHAPE(4))));
  lt_tensor *copy = lt_reshape(lt_matrix_transpose(x), SHAPE(4));
  ck_assert(!lt_tensor_shares_storage(x, copy));
  ASSERT_FLOATS(copy, 1, 3, 2, 4);
}
