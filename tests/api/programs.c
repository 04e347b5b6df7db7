/* Capturing and running programs. */
#include "tests/tensors.h"

typedef lt_tensor *Function(lt_tensor *a, lt_tensor *b);

static lt_program *capture(Function *function, lt_tensor *a, lt_tensor *b) {
  lt_tensor *stand_ins[2];
  ASSERT_OK(lt_capture_begin((lt_tensor *[]){a, b}, 2, stand_ins));
  lt_tensor *result = function(stand_ins[0], stand_ins[1]);
  lt_program *program = lt_capture_end(&result, 1);
  ck_assert_msg(program, "%s", lt_last_error());
  return program;
}

static lt_tensor *run(lt_program *program, lt_tensor *a, lt_tensor *b) {
  lt_tensor *result = NULL;
  lt_program_run(program, (lt_tensor *[]){a, b}, 2, &result, 1);
  return result;
}

static lt_tensor *accumulate(lt_tensor *a, lt_tensor *b) {
  return lt_add_inplace(a, b) == LT_OK ? a : NULL;
}

static lt_tensor *held;

static lt_tensor *scale_by_held(lt_tensor *a, lt_tensor *b) {
  return lt_multiply(lt_add(a, b), held);
}

static lt_tensor *accumulate_into_held(lt_tensor *a, lt_tensor *b) {
  return lt_add_inplace(held, a) == LT_OK ? lt_add(held, b) : NULL;
}

SCOPED_TEST(a_run_records_plans_and_compiles_nothing) {
  lt_program *program = capture(lt_subtract, FLOATS(0, 0), FLOATS(0, 0));
  ck_assert_int_eq(lt_counter_value("KernelLaunches"), 0);
  lt_counters_clear();
  ASSERT_FLOATS(run(program, FLOATS(5, 7), FLOATS(1, 2)), 4, 5);
  ck_assert_int_eq(lt_counter_value("KernelLaunches"), 1);
  ck_assert_int_eq(lt_counter_value("lt::subtract") + lt_counter_value("NewPlans") +
                       lt_counter_value("CachedCompile") + lt_counter_value("UncachedCompile"),
                   0);
  lt_program_release(program);
}

SCOPED_TEST(arguments_may_be_pending_strided_or_the_same) {
  lt_tensor *x = FLOATS(1, 2, 3, 4);
  lt_program *program = capture(lt_subtract, slice(x, 1, 3), FLOATS(0, 0));
  ASSERT_FLOATS(run(program, slice(x, 2, 4), lt_negative(FLOATS(1, 2))), 4, 6);
  ASSERT_FLOATS(run(program, lt_slice(x, 0, 3, 0, -2), slice(x, 0, 2)), 3, 0);
  lt_program_release(program);
}

SCOPED_TEST(a_write_to_an_argument_is_done_by_each_run_and_not_by_the_capture) {
  lt_tensor *x = FLOATS(1, 2), *step = FLOATS(10, 20);
  lt_program *program = capture(accumulate, x, step);
  ASSERT_FLOATS(x, 1, 2);
  lt_tensor *before = lt_copy(x);
  ck_assert(lt_tensor_shares_storage(run(program, x, step), x));
  ASSERT_FLOATS(run(program, x, step), 21, 42);
  ASSERT_FLOATS(before, 1, 2);
  lt_tensor *longer = FLOATS(1, 2, 3, 4);
  ASSERT_FLOATS(run(program, slice(longer, 1, 3), step), 12, 23);
  ASSERT_FLOATS(longer, 1, 12, 23, 4);
  lt_program_release(program);
}

SCOPED_TEST(a_write_in_place_allocates_nothing) {
  lt_tensor *x = lt_zeros(SHAPE(1 << 20), LT_FLOAT32, NULL), *step = FLOATS(1);
  lt_program *program = capture(accumulate, x, step);
  ASSERT_OK(lt_sync());
  lt_metrics_clear();
  ASSERT_FLOATS(slice(run(program, x, step), 0, 1), 1);
  ck_assert_int_lt(lt_device_query(NULL, LT_DEVICE_MEMORY_PEAK), 6 << 20);
  lt_program_release(program);
}

SCOPED_TEST(a_held_tensor_is_read_as_it_is_at_each_run) {
  held = FLOATS(2);
  lt_program *program = capture(scale_by_held, FLOATS(0), FLOATS(0));
  ASSERT_FLOATS(run(program, FLOATS(1), FLOATS(2)), 6);
  ASSERT_OK(lt_assign(held, number(10)));
  ASSERT_FLOATS(run(program, FLOATS(1), FLOATS(2)), 30);
  ASSERT_OK(lt_copy_from_and_resize(lt_ones(SHAPE(1, 1), LT_FLOAT32, NULL), held));
  ck_assert_ptr_null(run(program, FLOATS(1), FLOATS(2)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "resized");
  lt_program_release(program);
}

SCOPED_TEST(a_held_tensor_that_is_also_an_argument_ties_the_program_to_it) {
  held = FLOATS(1);
  lt_program *program = capture(accumulate_into_held, FLOATS(0), held);
  ASSERT_FLOATS(run(program, FLOATS(2), held), 6);
  ck_assert_ptr_null(run(program, FLOATS(2), FLOATS(3)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "argument 1 no longer shares");
  ck_assert_ptr_null(run(program, held, held));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "now shares storage");
  ASSERT_FLOATS(held, 3);
  lt_program_release(program);
}

SCOPED_TEST(overlapping_arguments_fit_only_the_same_overlap) {
  lt_tensor *x = FLOATS(1, 2, 3), *y = FLOATS(10, 20, 30);
  lt_program *program = capture(accumulate, slice(x, 1, 3), slice(x, 0, 2));
  ASSERT_FLOATS(run(program, slice(y, 1, 3), slice(y, 0, 2)), 30, 50);
  ck_assert_ptr_null(run(program, slice(y, 0, 2), slice(y, 1, 3)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "layout");
  ck_assert_ptr_null(run(program, slice(y, 1, 3), slice(x, 0, 2)));
  ASSERT_FLOATS(y, 10, 30, 50);
  lt_program_release(program);
}

SCOPED_TEST(other_shapes_dtypes_and_weak_values_are_refused) {
  lt_program *program = capture(lt_multiply, FLOATS(1, 2), number(3));
  ASSERT_FLOATS(run(program, FLOATS(2, 4), number(3)), 6, 12);
  ck_assert_ptr_null(run(program, FLOATS(1, 2, 3), number(3)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "lt_program_run: argument 0 was float32 [2], is now float32 [3]");
  ck_assert_ptr_null(run(program, INTEGERS(1, 2), number(3)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "is now int64");
  ck_assert_ptr_null(run(program, FLOATS(1, 2), number(4)));
  ASSERT_ERROR(LT_ERROR_MISMATCH, "another value");
  ck_assert_int_eq(lt_program_run(program, NULL, 0, NULL, 0), LT_ERROR_MISMATCH);
  lt_program_release(program);
}

static lt_tensor *swap(lt_tensor *a, lt_tensor *b) {
  lt_tensor *old = lt_copy(a);
  return lt_add_inplace(a, b) == LT_OK && lt_assign(b, old) == LT_OK ? old : NULL;
}

SCOPED_TEST(an_old_value_can_be_handed_on_while_its_tensor_is_overwritten) {
  lt_tensor *a = FLOATS(2), *b = FLOATS(1);
  lt_program *program = capture(swap, a, b);
  ASSERT_FLOATS(run(program, a, b), 2);
  ASSERT_FLOATS(run(program, a, b), 3);
  ASSERT_FLOATS(a, 5);
  ASSERT_FLOATS(b, 3);
  lt_program_release(program);
}

SCOPED_TEST(results_alias_as_they_did_and_constants_start_afresh) {
  ASSERT_OK(lt_capture_begin(NULL, 0, NULL));
  lt_tensor *constant = FLOATS(1, 2), *made[] = {slice(constant, 1, 2), constant, number(4)},
            *got[3];
  lt_program *program = lt_capture_end(made, 3);
  for (int i = 0; i < 2; i++) {
    ASSERT_OK(lt_program_run(program, NULL, 0, got, 3));
    ASSERT_OK(lt_add_inplace(got[0], got[2]));
    ASSERT_FLOATS(got[1], 1, 6);
  }
  lt_program_release(program);
}

static lt_tensor *add_noise(lt_tensor *a, lt_tensor *b) {
  lt_dropout(b, 0.5, NULL); /* a draw that is never used still moves the stream on */
  return lt_add(a, lt_random_uniform(SHAPE(1), 0, 1, LT_FLOAT32, NULL, NULL));
}

SCOPED_TEST(runs_draw_the_numbers_that_the_function_would) {
  lt_tensor *zero = FLOATS(0);
  float drawn[2];
  lt_random_seed(7);
  for (int i = 0; i < 2; i++)
    ASSERT_OK(lt_to_host(add_noise(zero, zero), &drawn[i], sizeof(float)));
  ck_assert(drawn[0] != drawn[1]);
  lt_random_seed(7);
  lt_program *program = capture(add_noise, zero, zero);
  ASSERT_FLOATS(run(program, zero, zero), drawn[0]);
  ASSERT_FLOATS(run(program, zero, zero), drawn[1]);
  lt_program_release(program);
}

static lt_tensor *take(lt_tensor *a, lt_tensor *b) {
  return lt_take(a, b, 0);
}

SCOPED_TEST(an_index_out_of_range_fails_only_that_run) {
  lt_tensor *x = FLOATS(1, 2);
  lt_program *program = capture(take, x, INTEGERS(0));
  lt_tensor *bad = run(program, x, INTEGERS(2));
  ASSERT_FLOATS(run(program, x, INTEGERS(1)), 2);
  ck_assert_int_ne(lt_to_host(bad, &(float){0}, sizeof(float)), LT_OK);
  ASSERT_ERROR(LT_ERROR_INDEX, "lt_take");
  lt_program_release(program);
}

SCOPED_TEST(values_cannot_be_read_during_a_capture_or_from_its_leftovers) {
  lt_tensor *x = FLOATS(1), *stand_in;
  float value;
  ASSERT_OK(lt_capture_begin(&x, 1, &stand_in));
  lt_tensor *leftover = lt_exp(stand_in);
  ck_assert_int_ne(lt_to_host(x, &value, sizeof value), LT_OK);
  ASSERT_ERROR(LT_ERROR_STATE, "being captured");
  ck_assert_ptr_null(lt_unique_values(stand_in));
  ASSERT_ERROR(LT_ERROR_STATE, "lt_unique_values: cannot read");
  ck_assert_int_eq(lt_capture_begin(NULL, 0, NULL), LT_ERROR_STATE);
  ck_assert_int_eq(lt_copy_from_and_resize(FLOATS(1, 2), x), LT_ERROR_STATE);
  lt_capture_cancel();
  ck_assert_int_ne(lt_to_host(lt_add(leftover, x), &value, sizeof value), LT_OK);
  ASSERT_ERROR(LT_ERROR_STATE, "stand-in");
  ASSERT_OK(lt_sync());
  ASSERT_FLOATS(x, 1);
  ck_assert_ptr_null(lt_capture_end(NULL, 0));
}
