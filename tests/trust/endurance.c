/* Memory stays flat over a long life, and work grows in proportion to a graph. */
#include "tests/trust/trust.h"

/* A sanitizer holds on to freed memory, so under one only the device's memory can be judged. */
static const bool is_sanitized = IS_SANITIZED;

static int64_t resident_pages(void) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "r");
  ck_assert(file && fgets(line, sizeof line, file));
  fclose(file);
  return strtoll(strchr(line, ' '), NULL, 10);
}

static lt_tensor *weights;

/* Gradient descent on least squares, with a learning rate that changes. */
static void train(int step) {
  static const float batch[16 * 4] = {1, 2, 3, 4};
  REQUIRE(lt_scope_begin() == LT_OK);
  lt_tensor *x = lt_from_host(batch, LT_FLOAT32, SHAPE(16, 4), NULL);
  lt_tensor *error = lt_subtract(lt_matmul(x, weights), number(1));
  lt_tensor *gradient = lt_matmul(error, x);
  REQUIRE(lt_subtract_inplace(weights, lt_multiply(gradient, number(0.01 + 0.01 / (1 + step)))) ==
          LT_OK);
  REQUIRE(lt_scope_end() == LT_OK && lt_sync() == LT_OK);
}

/* No two steps have the same plan. */
static void new_shapes(int step) {
  static const float values[1 << 12];
  REQUIRE(lt_scope_begin() == LT_OK);
  lt_tensor *x = lt_from_host(values, LT_FLOAT32, SHAPE(1 << 12), NULL);
  lt_tensor *y = lt_softmax(slice(x, step / 1000, step / 1000 + 1000 + step % 1000), 0);
  REQUIRE(lt_eval(&y, 1) == LT_OK && lt_scope_end() == LT_OK);
}

static void assert_flat(void (*step)(int), int warm_up, int steps) {
  int64_t pages = 0, live = 0;
  for (int i = 0; i < steps; i++) {
    if (i == warm_up) {
      live = live_bytes();
      pages = resident_pages();
    }
    step(i);
  }
  ck_assert_int_eq(live_bytes(), live);
  if (!is_sanitized) ck_assert_int_le(resident_pages(), pages + pages / 20);
  if (is_exhaustive())
    printf("%d steps: from %ld to %ld resident pages\n", steps, pages, resident_pages());
}

SCOPED_TEST(training_holds_memory_flat) {
  weights = FLOATS(0, 0, 0, 0);
  assert_flat(train, 1000, is_exhaustive() ? 1000000 : is_sanitized ? 3000 : 100000);
  ck_assert_int_eq(lt_counter_value("NewPlans"), 1);
  ck_assert_float_eq_tol(value_of(lt_matmul(weights, FLOATS(1, 2, 3, 4))), 1, 1e-5);
}

TEST(ever_new_shapes_hold_memory_flat) {
  int steps = is_exhaustive() ? 100000 : is_sanitized ? 3000 : 20000;
  assert_flat(new_shapes, 2000, steps);
  ck_assert_int_eq(lt_counter_value("NewPlans"), steps);
}

static void add_up(int count) {
  lt_tensor *x = FLOATS(0), *one = FLOATS(1);
  for (int i = 0; i < count; i++)
    REQUIRE(lt_add_inplace(x, one) == LT_OK);
  ASSERT_FLOATS(x, (float)count);
}

SCOPED_TEST(ten_times_the_nodes_take_ten_times_the_launches_and_no_more_plans) {
  add_up(100000);
  int64_t launches = lt_counter_value("KernelLaunches"), plans = lt_counter_value("NewPlans");
  lt_counters_clear();
  add_up(1000000);
  ck_assert_int_le(lt_counter_value("KernelLaunches"), 12 * launches);
  ck_assert_int_le(lt_counter_value("NewPlans"), plans);
}
