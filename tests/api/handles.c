/* Handles, scopes and errors. */
#include "tests/tensors.h"

static void count_release(void *count) {
  ++*(int *)count;
}

static lt_tensor *watched(int *releases) {
  static const float value = 1;
  return lt_borrow_host(&value, LT_FLOAT32, NULL, NULL, 0, count_release, releases);
}

TEST(a_scope_releases_all_but_what_is_kept_or_retained) {
  int dropped = 0, kept = 0, retained = 0, early = 0;
  ASSERT_OK(lt_scope_begin());
  watched(&dropped);
  lt_tensor *a = lt_scope_keep(watched(&kept)), *b = lt_retain(watched(&retained));
  lt_release(watched(&early));
  ck_assert_int_eq(early, 1);
  ASSERT_OK(lt_scope_end());
  ck_assert(dropped == 1 && kept == 0 && retained == 0 && early == 1);
  lt_release(a);
  lt_release(b);
  ck_assert(kept == 1 && retained == 1);
}

TEST(keeping_hands_a_tensor_to_the_scope_around) {
  int releases = 0;
  ASSERT_OK(lt_scope_begin());
  ASSERT_OK(lt_scope_begin());
  lt_scope_keep(lt_scope_keep(watched(&releases)));
  ASSERT_OK(lt_scope_end());
  ck_assert_int_eq(releases, 0);
  ASSERT_OK(lt_scope_end());
  ck_assert_int_eq(releases, 1);
  ck_assert_int_eq(lt_scope_end(), LT_ERROR_STATE);
}

TEST(views_and_pending_results_keep_what_they_need) {
  lt_tensor *x = FLOATS(1, 2, 3), *view = slice(x, 1, 3), *negated = lt_negative(x);
  lt_release(x);
  ASSERT_FLOATS(view, 2, 3);
  lt_release(view);
  ASSERT_FLOATS(negated, -1, -2, -3);
  lt_release(negated);
}

SCOPED_TEST(the_first_error_of_an_expression_is_kept) {
  lt_tensor *a = lt_zeros(SHAPE(2, 3), LT_FLOAT32, NULL), *b = FLOATS(1, 2, 3, 4);
  lt_tensor *bad = lt_concat((lt_tensor *[]){a, lt_exp(lt_multiply(lt_add(a, b), a))}, 2, 0);
  float value;
  ck_assert_int_eq(lt_to_host(bad, &value, sizeof value), LT_ERROR_SHAPE);
  ck_assert_int_eq(lt_eval(&bad, 1), LT_ERROR_SHAPE);
  ck_assert_str_eq(lt_last_error(), "lt_add: cannot broadcast [2,3] with [4]");
}

TEST(a_null_with_no_earlier_error_is_named) {
  ck_assert_ptr_null(lt_exp(NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_exp: a tensor is NULL");
  ck_assert_int_eq(lt_eval(NULL, 1), LT_ERROR_ARGUMENT);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_eval: the list of tensors is NULL");
  lt_release(NULL);
  ck_assert(!lt_retain(NULL) && !lt_tensor_shape(NULL) && !lt_tensor_size(NULL));
}

SCOPED_TEST(a_weak_scalar_takes_the_dtype_that_it_meets_if_it_fits) {
  lt_tensor *bytes = VECTOR(uint8_t, LT_UINT8, 200);
  ck_assert_int_eq(lt_tensor_dtype(lt_add(bytes, lt_scalar_i64(255))), LT_UINT8);
  ck_assert_ptr_null(lt_add(bytes, lt_scalar_i64(256)));
  ASSERT_ERROR(LT_ERROR_OVERFLOW, "lt_add: 256 does not fit in uint8");
  double tenth;
  ASSERT_OK(
      lt_to_host(lt_multiply(VECTOR(double, LT_FLOAT64, 1), number(0.1)), &tenth, sizeof tenth));
  ck_assert(tenth == 0.1);
  ASSERT_FLOATS(number(2.5), 2.5F);
  ASSERT_FLOATS(lt_add(number(2), number(3)), 5);
}

SCOPED_TEST(a_composite_op_counts_once_as_itself) {
  ck_assert_ptr_nonnull(lt_softmax(FLOATS(1, 2), 0));
  ck_assert_int_eq(lt_counter_value("lt::softmax"), 1);
  ck_assert_int_eq(lt_counter_value("lt::exp"), 0);
}

SCOPED_TEST(a_bias_whose_op_has_just_failed_is_an_error_and_an_older_null_means_none) {
  lt_tensor *x = FLOATS(1, 2), *three = FLOATS(1, 2, 3), *weight = lt_reshape(x, SHAPE(1, 2));
  ck_assert_ptr_null(lt_linear(x, weight, lt_negative(lt_add(x, three))));
  ASSERT_ERROR(LT_ERROR_SHAPE, "lt_add: cannot broadcast");
  ck_assert_ptr_null(lt_rms_norm(x, 0, lt_from_host(NULL, LT_FLOAT32, SHAPE(2), NULL), 0));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_from_host");

  ck_assert(!lt_add(x, three) && lt_last_status() == LT_ERROR_SHAPE);
  ASSERT_FLOATS(lt_linear(x, weight, NULL), 5);
  ck_assert(!lt_add(x, three) && lt_negative(x));
  ASSERT_FLOATS(lt_linear(x, weight, NULL), 5);
  ck_assert(lt_add_inplace(x, three) != LT_OK);
  ASSERT_FLOATS(lt_linear(x, weight, NULL), 5);
}
