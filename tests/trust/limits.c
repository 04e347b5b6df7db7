/* The stated limits, and tensors past 2^31 elements. */
#include "tests/trust/trust.h"

SCOPED_TEST(a_rank_past_the_limit_is_refused) {
  int64_t ones[LT_MAX_RANK + 1];
  for (int i = 0; i <= LT_MAX_RANK; i++)
    ones[i] = 1;
  lt_tensor *deepest = lt_ones(ones, LT_MAX_RANK, LT_FLOAT32, NULL);
  ASSERT_FLOATS(lt_add(deepest, deepest), 2);
  ck_assert_ptr_null(lt_ones(ones, LT_MAX_RANK + 1, LT_FLOAT32, NULL));
  ASSERT_ERROR(LT_ERROR_LIMIT, "17");
  ck_assert_ptr_null(lt_astype(deepest, LT_COMPLEX64));
  ASSERT_ERROR(LT_ERROR_LIMIT, "15");
  ck_assert_ptr_null(lt_from_host(ones, LT_INT64, ones, SIZE_MAX, NULL));
  ASSERT_ERROR(LT_ERROR_LIMIT, "rank");
}

SCOPED_TEST(a_size_past_the_limit_is_refused_by_the_call_that_makes_it) {
  ck_assert_ptr_null(lt_zeros(SHAPE(INT64_C(1) << 32, INT64_C(1) << 32), LT_FLOAT32, NULL));
  ASSERT_ERROR(LT_ERROR_LIMIT, "lt_zeros");
  lt_tensor *row = lt_zeros(SHAPE(1 << 30), LT_FLOAT32, NULL);
  ck_assert_ptr_null(lt_add(row, lt_reshape(row, SHAPE(1 << 30, 1))));
  ASSERT_ERROR(LT_ERROR_LIMIT, "lt_add");
}

SCOPED_TEST(the_largest_tensor_can_be_recorded_and_is_refused_when_it_is_computed) {
  lt_tensor *largest = lt_ones(SHAPE(INT64_C(1) << 56), LT_FLOAT64, NULL);
  ck_assert_ptr_nonnull(largest);
  lt_status status = lt_eval(&largest, 1);
  ck_assert(status == LT_ERROR_MEMORY || status == LT_ERROR_LIMIT);
}

SCOPED_TEST(an_op_takes_thousands_of_operands) {
  enum { COUNT = 3000 };
  static lt_tensor *parts[COUNT];
  lt_tensor *total = FLOATS(0);
  for (int i = 0; i < COUNT; i++)
    total = lt_add(total, parts[i] = FLOATS((float)i));
  ASSERT_FLOATS(total, COUNT * (COUNT - 1) / 2.0F);
  ASSERT_FLOATS(slice(lt_concat(parts, COUNT, 0), COUNT - 2, COUNT), COUNT - 2, COUNT - 1);
}

/* Only the pages that are touched take memory. */
SCOPED_TEST(elements_past_two_to_the_32_are_written_gathered_and_read) {
  const int64_t far = (INT64_C(1) << 32) + 5;
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  lt_tensor *x = lt_empty(SHAPE(far + 2), LT_INT8, NULL);
  ASSERT_OK(lt_sync());
  ASSERT_OK(lt_assign(lt_slice(x, 0, 5, far + 1, far - 5), VECTOR(int8_t, LT_INT8, 7, 9)));
  ASSERT_OK(lt_sync());
  ASSERT_FLOATS(lt_astype(lt_take(x, INTEGERS(far, 5), 0), LT_FLOAT32), 9, 7);
  int8_t value;
  ASSERT_OK(lt_to_host(slice(x, far, far + 1), &value, 1));
  ck_assert_int_eq(value, 9);
}

SCOPED_TEST(a_loop_runs_over_more_than_two_to_the_31_elements) {
  const int64_t count = (INT64_C(1) << 31) + 3;
  int64_t sum;
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  ASSERT_OK(lt_to_host(sum_of(lt_arange(0, count, 1, LT_INT64, NULL)), &sum, sizeof sum));
  ck_assert_int_eq(sum, count * (count - 1) / 2);
}

SCOPED_TEST(a_program_with_too_many_arguments_is_refused) {
  enum { COUNT = (1 << 20) + 1 };
  static lt_tensor *arguments[COUNT];
  arguments[0] = FLOATS(1);
  for (int i = 1; i < COUNT; i++)
    arguments[i] = arguments[0];
  ck_assert_int_eq(lt_capture_begin(arguments, COUNT, arguments), LT_ERROR_LIMIT);
  ASSERT_FLOATS(arguments[0], 1);
}
