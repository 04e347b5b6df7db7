/* What is derived from borrowed memory is kept only once that is frozen. */
#include "tests/tensors.h"

enum { ROWS = 32, COLUMNS = 2, RUNS = 4 };

/* The cubes are broadcast over the rows, which makes them a constant. */
static void check_runs(lt_tensor *weight, float first_cube, float second_cube) {
  static const float ones[COLUMNS] = {1, 1};
  lt_tensor *x =
      lt_broadcast_to(lt_from_host(ones, LT_FLOAT32, SHAPE(COLUMNS), NULL), SHAPE(ROWS, COLUMNS));
  lt_counters_clear();
  for (int run = 0; run < RUNS; run++) {
    float result[ROWS][COLUMNS];
    ASSERT_OK(lt_scope_begin());
    lt_tensor *y = end_scope_with(lt_multiply(x, lt_multiply(lt_multiply(weight, weight), weight)));
    ASSERT_OK(lt_to_host(y, result, sizeof result));
    ck_assert_float_eq(result[ROWS - 1][0], first_cube);
    ck_assert_float_eq(result[ROWS - 1][1], second_cube);
  }
}

SCOPED_TEST(borrowed_memory_is_read_by_every_run_until_it_is_frozen) {
  static float memory[COLUMNS] = {1, 2};
  lt_tensor *weight = lt_borrow_host(memory, LT_FLOAT32, (int64_t[]){COLUMNS}, NULL, 1, NULL, NULL);
  check_runs(weight, 1, 8);
  memory[0] = 3;
  check_runs(weight, 27, 8);
  ck_assert_int_eq(lt_counter_value("KeptFills"), 0);

  ASSERT_OK(lt_freeze(slice(weight, 0, 1)));
  check_runs(weight, 27, 8);
  ck_assert_int_eq(lt_counter_value("KeptFills"), 1);
  ck_assert_int_eq(lt_counter_value("KeptHits"), RUNS - 2);
}

SCOPED_TEST(freezing_any_other_tensor_does_nothing) {
  lt_tensor *stored = FLOATS(1, 2), *pending = lt_negative(stored);
  ASSERT_OK(lt_freeze(stored));
  ASSERT_OK(lt_freeze(pending));
  ASSERT_OK(lt_freeze(number(1)));
  ASSERT_OK(lt_freeze(lt_from_host(NULL, LT_FLOAT32, SHAPE(0), NULL)));
  ck_assert_int_eq(lt_counter_value("KernelLaunches"), 0);
  ASSERT_FLOATS(pending, -1, -2);
}

TEST(freezing_null_is_refused) {
  ck_assert_int_eq(lt_freeze(NULL), LT_ERROR_ARGUMENT);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_freeze");
}
