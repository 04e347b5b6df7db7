/* The stream of random numbers, and the distributions. */
#include "values.h"

#include <stdlib.h>

/* Means of so many draws have a standard error of about 0.001 of a deviation. */
enum { SAMPLES = 1000000 };

static lt_tensor *draw(void) {
  return lt_random_uniform(INTS(8), 0, 1, LT_FLOAT32, NULL, NULL);
}

static lt_tensor *matches(lt_tensor *a, lt_tensor *b) {
  return lt_count_nonzero(lt_equal(a, b), ALL_AXES, false);
}

static double mean_of(lt_tensor *x) {
  double mean;
  EXPECT_OK(lt_to_host(lt_mean(lt_astype(x, LT_FLOAT64), ALL_AXES, false), &mean, sizeof mean));
  return mean;
}

SCOPED_TEST(a_seed_gives_one_stream_wherever_the_syncs_fall) {
  lt_random_seed(7);
  lt_tensor *first = draw(), *second = draw();
  lt_random_seed(7);
  lt_tensor *first_again = draw();
  EXPECT_OK(lt_sync());
  EXPECT(matches(first, first_again), 8);
  EXPECT(matches(second, draw()), 8);
  EXPECT(matches(first, second), 0);
}

SCOPED_TEST(a_tensor_read_twice_is_the_same) {
  lt_tensor *x = draw();
  double before = mean_of(x);
  EXPECT_OK(lt_sync());
  ck_assert_double_eq(mean_of(x), before);
}

SCOPED_TEST(a_new_seed_compiles_nothing) {
  double first = mean_of(draw());
  int64_t compiles = lt_counter_value("UncachedCompile");
  lt_random_seed(12345);
  ck_assert_double_ne(mean_of(draw()), first);
  ck_assert_int_eq(lt_counter_value("UncachedCompile"), compiles);
}

SCOPED_TEST(replays_go_on_with_the_stream) {
  EXPECT_OK(lt_capture_begin(NULL, 0, NULL));
  lt_tensor *captured = draw(), *first, *second;
  lt_program *program = lt_capture_end(&captured, 1);
  lt_random_seed(3);
  EXPECT_OK(lt_program_run(program, NULL, 0, &first, 1));
  EXPECT_OK(lt_program_run(program, NULL, 0, &second, 1));
  lt_program_release(program);
  lt_random_seed(3);
  EXPECT(matches(first, draw()), 8);
  EXPECT(matches(second, draw()), 8);
  EXPECT(matches(first, second), 0);
}

SCOPED_TEST(a_saved_state_resumes_the_stream) {
  uint64_t seed, draws;
  lt_random_seed(9);
  draw();
  lt_random_get_state(&seed, &draws);
  lt_tensor *next = draw();
  lt_random_set_state(seed, draws);
  EXPECT(matches(next, draw()), 8);
}

SCOPED_TEST(a_key_decides_the_numbers_and_leaves_the_stream_alone) {
  lt_random_seed(0);
  lt_tensor *keyed[3];
  for (int i = 0; i < 3; i++)
    keyed[i] = lt_random_normal(INTS(8), 0, 1, LT_FLOAT32, NULL, lt_scalar_i64(i / 2));
  EXPECT(matches(keyed[0], keyed[1]), 8);
  EXPECT(matches(keyed[0], keyed[2]), 0);
  uint64_t draws;
  lt_random_get_state(NULL, &draws);
  ck_assert_uint_eq(draws, 0);
}

TEST_EACH(floats_have_the_moments_of_their_distributions, 4) {
  lt_scope_begin();
  lt_dtype dtype = LT_FLOAT16 + _i;
  lt_tensor *uniform = lt_random_uniform(INTS(SAMPLES), -1, 1, dtype, NULL, NULL);
  ck_assert_double_eq_tol(mean_of(uniform), 0, 0.01);
  ck_assert_double_eq_tol(mean_of(lt_square(uniform)), 1.0 / 3, 0.01);
  ck_assert_double_lt(mean_of(lt_max(uniform, ALL_AXES, false)), 1);
  lt_tensor *normal = lt_random_normal(INTS(SAMPLES), 1, 2, dtype, NULL, NULL);
  ck_assert_double_eq_tol(mean_of(normal), 1, 0.01);
  ck_assert_double_eq_tol(mean_of(lt_square(normal)), 5, 0.05);
  ck_assert_double_eq_tol(mean_of(lt_less(normal, lt_scalar_i64(-3))), erfc(M_SQRT2) / 2, 0.002);
  lt_scope_end();
}

SCOPED_TEST(integers_cover_their_range_evenly) {
  lt_tensor *x = lt_random_integers(INTS(SAMPLES), -2, 3, LT_INT8, NULL, NULL);
  for (int value = -3; value <= 3; value++)
    ck_assert_double_eq_tol(mean_of(lt_equal(x, lt_scalar_i64(value))), abs(value) < 3 ? 0.2 : 0,
                            0.003);
}

SCOPED_TEST(dropout_keeps_the_mean_and_bernoulli_its_probability) {
  lt_tensor *x = lt_full(INTS(SAMPLES), lt_scalar_f64(0.25), LT_FLOAT32, NULL);
  lt_tensor *dropped = lt_dropout(x, 0.1, NULL);
  ck_assert_double_eq_tol(mean_of(dropped), 0.25, 0.001);
  ck_assert_double_eq_tol(mean_of(lt_logical_not(dropped)), 0.1, 0.002);
  ck_assert_double_eq(mean_of(lt_dropout(x, 1, NULL)), 0);
  ck_assert_double_eq_tol(mean_of(lt_random_bernoulli(x, NULL)), 0.25, 0.003);
}

SCOPED_TEST(a_permutation_has_each_position_once) {
  lt_tensor *shuffled = lt_random_permutation(1000, LT_INT64, NULL, NULL);
  lt_tensor *in_order = lt_arange(0, 1000, 1, LT_INT64, NULL);
  EXPECT(matches(lt_sort(shuffled, 0, false), in_order), 1000);
  ck_assert_double_lt(mean_of(matches(shuffled, in_order)), 10);
}
