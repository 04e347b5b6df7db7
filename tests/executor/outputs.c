/* Which values a run stores, and which buffers it reuses. */
#include "tests/tensors.h"

static int64_t memory(lt_device_property figure) {
  return lt_device_query(NULL, figure);
}

SCOPED_TEST(reading_a_loss_stores_live_reductions_but_no_cheap_intermediates) {
  lt_tensor *x = FLOATS(1, 2, 3), *mean = lt_mean(x, NULL, 0, false),
            *centred = lt_subtract(x, mean);
  lt_tensor *ones = lt_ones_like(x, LT_DTYPE_DEFAULT, NULL), *unrelated = lt_negative(x);
  ASSERT_FLOATS(sum_of(lt_multiply(lt_multiply(centred, centred), ones)), 2);
  ck_assert(!lt_tensor_is_pending(mean));
  ck_assert(lt_tensor_is_pending(centred) && lt_tensor_is_pending(ones) &&
            lt_tensor_is_pending(unrelated));
  ASSERT_FLOATS(centred, -1, 0, 1);
}

SCOPED_TEST(a_value_is_computed_twice_at_most) {
  lt_tensor *negated = lt_negative(FLOATS(1, 2));
  ASSERT_FLOATS(sum_of(negated), -3);
  ASSERT_FLOATS(lt_max(negated, NULL, 0, false), -1);
  ck_assert(!lt_tensor_is_pending(negated));
}

SCOPED_TEST(a_large_broadcast_is_not_stored_however_often_it_is_used) {
  lt_tensor *row = lt_ones(SHAPE(1024), LT_FLOAT32, NULL);
  ASSERT_OK(lt_sync());
  lt_tensor *pairs = lt_add(row, lt_reshape(row, SHAPE(1024, 1)));
  for (int i = 0; i < 3; i++)
    ASSERT_FLOATS(sum_of(pairs), 2 * 1024 * 1024);
  ck_assert(lt_tensor_is_pending(pairs) && memory(LT_DEVICE_MEMORY_PEAK) < 1 << 20);
}

TEST(a_loop_that_only_reads_its_loss_has_one_plan) {
  lt_tensor *x = FLOATS(1, 2);
  for (int step = 1; step <= 5; step++) {
    ASSERT_OK(lt_scope_begin());
    lt_tensor *next = lt_scope_keep(lt_add(x, number(1)));
    lt_release(x);
    ASSERT_FLOATS(sum_of(x = next), 3.0F + 2.0F * (float)step);
    ASSERT_OK(lt_scope_end());
  }
  ck_assert_int_eq(lt_counter_value("NewPlans"), 1);
  lt_release(x);
}

SCOPED_TEST(writing_and_reading_one_row_of_a_gigabyte_costs_about_one_row) {
  enum { EXTENT = 1 << 14, ROW_BYTES = EXTENT * sizeof(float) };
  lt_tensor *x = lt_empty(SHAPE(EXTENT, EXTENT), LT_FLOAT32, NULL), *row = lt_select(x, 0, 77);
  ASSERT_OK(lt_sync());
  int64_t before = memory(LT_DEVICE_MEMORY_LIVE);
  ck_assert_int_ge(before, 1 << 30);
  lt_metrics_clear();
  lt_counters_clear();
  ASSERT_OK(lt_assign(row, number(3)));
  ASSERT_OK(lt_sync());
  ASSERT_OK(lt_add_inplace(row, number(1)));
  ASSERT_FLOATS(lt_slice(row, 0, 0, EXTENT, EXTENT / 2), 4, 4);
  ck_assert_int_le(memory(LT_DEVICE_MEMORY_PEAK) - before, 2 * ROW_BYTES);
  ck_assert_int_le(lt_counter_value("AllocatedBytes"), ROW_BYTES);
  ck_assert_int_ge(lt_counter_value("WrittenBytes"), 2 * ROW_BYTES);
  ck_assert_int_le(lt_counter_value("WrittenBytes"), 3 * ROW_BYTES);
  ck_assert_int_le(lt_counter_value("KernelLaunches"), 4);
}

SCOPED_TEST(a_buffer_that_a_pending_reader_needs_is_not_overwritten) {
  lt_tensor *x = FLOATS(1, 2), *reader = lt_negative(x);
  ASSERT_OK(lt_add_inplace(x, number(10)));
  ASSERT_FLOATS(x, 11, 12);
  ASSERT_FLOATS(reader, -1, -2);
}

SCOPED_TEST(evaluating_a_view_evaluates_its_storage) {
  lt_tensor *x = lt_negative(FLOATS(1, 2)), *view = slice(x, 0, 1);
  ASSERT_OK(lt_eval(&view, 1));
  ck_assert(!lt_tensor_is_pending(x));
}

SCOPED_TEST(a_later_output_keeps_the_buffer_of_an_input_that_only_an_earlier_one_used) {
  ASSERT_OK(lt_scope_begin());
  lt_tensor *sum = end_scope_with(lt_add(FLOATS(1, 2), FLOATS(3, 4))), *negated = lt_negative(sum);
  ASSERT_OK(lt_sync());
  ASSERT_FLOATS(FLOATS(9, 9), 9, 9);
  ASSERT_FLOATS(sum, 4, 6);
  ASSERT_FLOATS(negated, -4, -6);
}
