/* What is, and is not, in the key of a plan. */
#include "tests/tensors.h"

SCOPED_TEST(recording_launches_nothing_and_a_chain_is_one_kernel) {
  lt_tensor *x = FLOATS(0, 1);
  for (int i = 0; i < 20; i++)
    x = lt_add(x, number(1));
  ck_assert(lt_tensor_is_pending(x) && lt_counter_value("KernelLaunches") == 0);
  ASSERT_FLOATS(x, 20, 21);
  ck_assert(!lt_tensor_is_pending(x) && lt_counter_value("KernelLaunches") == 1);
}

SCOPED_TEST(wiring_and_strides_are_in_the_key) {
  lt_tensor *a = FLOATS(5), *b = FLOATS(2);
  ASSERT_FLOATS(lt_multiply(lt_subtract(a, b), a), 15);
  ASSERT_FLOATS(lt_multiply(lt_subtract(a, b), b), 6);
  ASSERT_FLOATS(lt_multiply(lt_subtract(b, a), a), -15);
  ASSERT_FLOATS(lt_add(a, a), 10);
  ASSERT_FLOATS(lt_add(a, b), 7);
  lt_tensor *x = lt_reshape(FLOATS(1, 2, 3, 4), SHAPE(2, 2));
  ASSERT_FLOATS(lt_negative(x), -1, -2, -3, -4);
  ASSERT_FLOATS(lt_negative(lt_matrix_transpose(x)), -1, -3, -2, -4);
}

SCOPED_TEST(scalar_values_and_the_origin_of_inputs_are_not_in_the_key) {
  lt_tensor *x = FLOATS(1, 2);
  for (int step = 2; step <= 4; step++) {
    x = lt_multiply(x, number(step));
    ASSERT_OK(lt_sync());
  }
  ASSERT_FLOATS(x, 24, 48);
  ck_assert_int_eq(lt_counter_value("NewPlans"), 1);
  ck_assert_int_eq(lt_counter_value("CachedCompile") + lt_counter_value("UncachedCompile"), 3);
  ck_assert_int_eq(lt_counter_value("MarkStep"), 3);
}

SCOPED_TEST(new_extents_and_offsets_make_plans_but_compile_nothing) {
  lt_tensor *x = lt_arange(0, 4000, 1, LT_FLOAT32, NULL);
  ASSERT_OK(lt_sync());
  for (int i = 0; i < 10; i++) {
    if (i == 1) lt_counters_clear();
    ASSERT_FLOATS(slice(lt_negative(slice(x, 1 + i, 1001 + 3 * i)), 0, 1), -1.0F - (float)i);
  }
  ck_assert_int_eq(lt_counter_value("NewPlans"), 9);
  ck_assert_int_eq(lt_counter_value("UncachedCompile"), 0);
}
