/* Faults that users of other tensor compilers have met. */
#include "values.h"

#include <pthread.h>
#include <string.h>

static lt_tensor *one_to_four(void) {
  return lt_reshape(FLOATS(1, 2, 3, 4), INTS(2, 2));
}

static lt_tensor *four_zeros(void) {
  return lt_zeros(INTS(4), LT_FLOAT32, NULL);
}

/* The cache key. */

SCOPED_TEST(the_wiring_is_in_the_key) {
  lt_tensor *a = FLOATS(5), *b = FLOATS(2);
  EXPECT(lt_multiply(lt_subtract(a, b), a), 15);
  EXPECT(lt_multiply(lt_subtract(a, b), b), 6);
  EXPECT(lt_multiply(lt_subtract(b, a), a), -15);
  EXPECT(lt_add(a, a), 10);
  EXPECT(lt_add(a, b), 7);
}

SCOPED_TEST(the_kind_of_a_scalar_is_in_the_key) {
  lt_tensor *x = VECTOR(LT_INT32, 3);
  lt_tensor *whole = lt_multiply(x, lt_scalar_i64(1)), *real = lt_multiply(x, lt_scalar_f64(1));
  ck_assert_int_eq(lt_tensor_dtype(whole), LT_INT32);
  ck_assert_int_eq(lt_tensor_dtype(real), LT_FLOAT32);
  EXPECT(whole, 3);
  EXPECT(real, 3);
}

SCOPED_TEST(strides_are_in_the_key) {
  lt_tensor *x = one_to_four();
  EXPECT(lt_negative(x), -1, -2, -3, -4);
  EXPECT(lt_negative(lt_matrix_transpose(x)), -1, -3, -2, -4);
}

/* Views and writes. */

SCOPED_TEST(a_write_in_place_reads_the_old_values) {
  lt_tensor *a = one_to_four(), *b = one_to_four();
  EXPECT_OK(lt_add_inplace(a, lt_matrix_transpose(a)));
  EXPECT(a, 2, 5, 5, 8);
  EXPECT_OK(lt_matmul_out(b, b, b));
  EXPECT(b, 7, 10, 15, 22);
}

SCOPED_TEST(a_view_and_its_base_see_writes_across_syncs) {
  lt_tensor *x = four_zeros(), *v = lt_slice(x, 0, 1, 3, 1);
  EXPECT_OK(lt_sync());
  EXPECT_OK(lt_add_inplace(v, lt_scalar_i64(1)));
  EXPECT_OK(lt_sync());
  EXPECT_OK(lt_multiply_inplace(x, lt_scalar_i64(2)));
  EXPECT(x, 0, 2, 2, 0);
  EXPECT(v, 2, 2);
}

SCOPED_TEST(out_writes_through_a_strided_view) {
  lt_tensor *x = four_zeros();
  EXPECT_OK(lt_add_out(FLOATS(1, 2), FLOATS(10, 20), lt_slice(x, 0, 0, INT64_MAX, 2)));
  EXPECT(x, 11, 0, 22, 0);
}

SCOPED_TEST(out_resizes_a_tensor_but_not_a_view) {
  lt_tensor *x = four_zeros(), *y = four_zeros(), *pair = FLOATS(1, 2);
  EXPECT_OK(lt_add_out(pair, pair, x));
  EXPECT(x, 2, 4);
  ck_assert_int_eq(lt_add_out(pair, pair, lt_slice(y, 0, 0, 3, 1)), LT_ERROR_SHAPE);
  EXPECT(y, 0, 0, 0, 0);
}

SCOPED_TEST(a_float_result_does_not_go_into_integers) {
  lt_tensor *x = VECTOR(LT_INT32, 1, 2);
  ck_assert_int_eq(lt_add_out(FLOATS(1, 2), x, x), LT_ERROR_DTYPE);
  ck_assert_int_eq(lt_divide_inplace(x, x), LT_ERROR_DTYPE);
  EXPECT(x, 1, 2);
}

SCOPED_TEST(a_broadcast_view_cannot_be_written) {
  lt_tensor *x = FLOATS(1, 2), *wide = lt_broadcast_to(x, INTS(2, 2));
  ck_assert_int_eq(lt_add_inplace(wide, x), LT_ERROR_ARGUMENT);
  ck_assert_int_eq(lt_assign(wide, x), LT_ERROR_ARGUMENT);
  EXPECT(x, 1, 2);
}

/* Floats. */

SCOPED_TEST(zeros_are_not_simplified_away) {
  EXPECT(lt_multiply(FLOATS(NAN, INFINITY, -1), lt_scalar_i64(0)), NAN, NAN, -0.0);
  EXPECT(lt_add(FLOATS(-0.0), lt_scalar_f64(0)), 0.0);
}

SCOPED_TEST(the_first_nan_is_the_maximum) {
  lt_tensor *x = FLOATS(1, NAN, 3, NAN);
  EXPECT(lt_max(x, ALL_AXES, false), NAN);
  EXPECT(lt_argmax(x, ALL_AXES, false), 1);
}

SCOPED_TEST(nan_sorts_last) {
  EXPECT(lt_sort(FLOATS(3, NAN, -INFINITY, 1), 0, false), -INFINITY, 1, 3, NAN);
}

SCOPED_TEST(large_inputs_saturate) {
  lt_tensor *x = FLOATS(1e4, -1e4);
  EXPECT(lt_tanh(x), 1, -1);
  EXPECT_NEAR(lt_gelu(x, false), 1e4, 0);
  EXPECT_NEAR(lt_gelu(x, true), 1e4, 0);
}

SCOPED_TEST(softmax_gives_no_weight_to_minus_infinity) {
  EXPECT(lt_softmax(FLOATS(-INFINITY, 0, -INFINITY), 0), 0, 1, 0);
}

SCOPED_TEST(a_long_float32_mean_does_not_stall) {
  lt_tensor *ones = lt_ones(INTS(20000000, 2), LT_FLOAT32, NULL);
  EXPECT(lt_mean(ones, INTS(0), false), 1, 1);
  EXPECT_OK(lt_eval(&ones, 1));
  EXPECT(lt_mean(ones, INTS(0), false), 1, 1);
}

SCOPED_TEST(variance_does_not_cancel) {
  EXPECT_NEAR(lt_var(FLOATS(1e4, 1e4 + 1, 1e4 + 2), ALL_AXES, false, 0), 2.0 / 3);
}

/* Integers. */

SCOPED_TEST(integer_division_rounds_down_and_never_traps) {
  EXPECT(lt_floor_divide(VECTOR(LT_INT8, 125), VECTOR(LT_INT8, -30)), -5);
  EXPECT(lt_remainder(VECTOR(LT_INT8, 125), VECTOR(LT_INT8, -30)), -25);
  lt_tensor *a = VECTOR(LT_INT32, INT32_MIN, 7, -7), *b = VECTOR(LT_INT32, -1, 0, 2);
  EXPECT(lt_floor_divide(a, b), INT32_MIN, 0, -4);
  EXPECT(lt_trunc_divide(a, b), INT32_MIN, 0, -3);
  EXPECT(lt_remainder(a, b), 0, 0, 1);
}

SCOPED_TEST(each_fused_integer_step_wraps) {
  lt_tensor *sum = lt_add(VECTOR(LT_UINT8, 200), VECTOR(LT_UINT8, 100));
  EXPECT(lt_floor_divide(sum, lt_scalar_i64(2)), 22);
}

SCOPED_TEST(a_shift_past_the_width_gives_zero) {
  EXPECT(lt_bitwise_left_shift(VECTOR(LT_INT32, 1), lt_scalar_i64(40)), 0);
}

/* Sizes. */

SCOPED_TEST(a_product_over_no_elements_is_zero) {
  EXPECT(lt_matmul(lt_ones(INTS(2, 0), LT_FLOAT32, NULL), lt_ones(INTS(0, 3), LT_FLOAT32, NULL)), 0,
         0, 0, 0, 0, 0);
}

SCOPED_TEST(a_backward_slice_is_empty_and_has_a_sum_but_no_maximum) {
  lt_tensor *empty = lt_slice(FLOATS(0, 1, 2, 3, 4, 5), 0, 5, 2, 1);
  ck_assert_int_eq(lt_tensor_shape(empty)[0], 0);
  EXPECT(lt_sum(empty, ALL_AXES, false, LT_DTYPE_DEFAULT), 0);
  EXPECT_ERROR(!lt_max(empty, ALL_AXES, false), LT_ERROR_SHAPE,
               "lt_max: [0] has no elements along the reduced axes");
}

SCOPED_TEST(an_index_out_of_range_fails_at_the_read_and_names_the_op) {
  lt_tensor *x = FLOATS(1, 2), *taken = lt_take(x, VECTOR(LT_INT64, 1, 1e15), 0);
  float values[2];
  ck_assert_int_eq(lt_to_host(taken, values, sizeof values), LT_ERROR_INDEX);
  ck_assert_ptr_nonnull(strstr(lt_last_error(), "take"));
  EXPECT(lt_negative(x), -1, -2);
}

enum { CHAIN_LENGTH = 300000, SMALL_STACK_BYTES = 256 << 10 };

static void *sum_a_chain(void *total) {
  lt_tensor *one = lt_scalar_i64(1), *x = lt_zeros(NULL, 0, LT_INT64, NULL);
  for (int i = 0; i < CHAIN_LENGTH; i++) {
    lt_tensor *next = lt_add(x, one);
    lt_release(x);
    x = next;
  }
  lt_to_host(x, total, sizeof(int64_t));
  lt_release(x);
  lt_release(one);
  return NULL;
}

TEST(a_long_chain_needs_little_stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ck_assert_int_eq(pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES), 0);
  pthread_t thread;
  int64_t total = 0;
  ck_assert_int_eq(pthread_create(&thread, &attributes, sum_a_chain, &total), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  ck_assert_int_eq(total, CHAIN_LENGTH);
}

TEST(a_size_that_overflows_is_refused) {
  ck_assert_ptr_null(lt_zeros(INTS(INT64_C(1) << 31, INT64_C(1) << 31), LT_FLOAT64, NULL));
  ck_assert_int_eq(lt_last_status(), LT_ERROR_LIMIT);
}
