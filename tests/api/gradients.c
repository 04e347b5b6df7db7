/* Gradients, custom rules and host steps, alone and with programs. */
#include "tests/tensors.h"

#include <pthread.h>

typedef lt_tensor *Function(lt_tensor *x);

static lt_tensor *gradient_of(Function *function, lt_tensor *argument) {
  lt_tensor *x, *gradient = NULL;
  if (lt_grad_begin(&argument, 1, &x) == LT_OK) lt_gradients(sum_of(function(x)), &gradient, 1);
  return gradient;
}

static lt_program *capture(Function *function, lt_tensor *argument) {
  lt_tensor *x;
  ASSERT_OK(lt_capture_begin(&argument, 1, &x));
  lt_tensor *result = function(x);
  lt_program *captured = lt_capture_end(&result, 1);
  ck_assert_msg(captured, "%s", lt_last_error());
  return captured;
}

static lt_program *program;

static lt_tensor *run_program(lt_tensor *x) {
  lt_tensor *result = NULL;
  lt_program_run(program, &x, 1, &result, 1);
  return result;
}

static lt_tensor *cube(lt_tensor *x) {
  return lt_multiply(lt_square(x), x);
}

static lt_tensor *slope_of_cube(lt_tensor *x) {
  return gradient_of(cube, x);
}

static lt_tensor *curvature_of_cube(lt_tensor *x) {
  return gradient_of(slope_of_cube, x);
}

SCOPED_TEST(gradients_nest_and_count_no_ops_of_their_own) {
  ASSERT_FLOATS(slope_of_cube(FLOATS(1, 2)), 3, 12);
  ck_assert_int_eq(lt_counter_value("lt::multiply"), 1);
  ASSERT_FLOATS(curvature_of_cube(FLOATS(1, 2)), 6, 12);
  ASSERT_FLOATS(gradient_of(curvature_of_cube, FLOATS(1, 2)), 6, 6);
}

SCOPED_TEST(an_argument_is_a_constant_where_it_is_used_directly) {
  lt_tensor *argument = FLOATS(2, 3), *x, *gradient;
  ASSERT_OK(lt_grad_begin(&argument, 1, &x));
  ASSERT_OK(lt_multiply_inplace(x, argument));
  ASSERT_FLOATS(x, 4, 9);
  ASSERT_OK(lt_gradients(sum_of(x), &gradient, 1));
  ASSERT_FLOATS(gradient, 2, 3);
  ASSERT_FLOATS(argument, 2, 3);
}

static void *pull_on_thread(void *pullback) {
  lt_tensor *cotangent = FLOATS(1, 10), *gradient;
  ASSERT_OK(lt_pullback_run(pullback, &cotangent, 1, &gradient, 1));
  ASSERT_FLOATS(gradient, 3, 120);
  lt_release(cotangent);
  lt_release(gradient);
  return NULL;
}

SCOPED_TEST(a_pullback_serves_many_threads_after_its_result_was_read) {
  lt_tensor *argument = FLOATS(1, 2), *x;
  ASSERT_OK(lt_grad_begin(&argument, 1, &x));
  lt_tensor *y = cube(x);
  lt_pullback *pullback = lt_grad_end(&y, 1);
  ASSERT_FLOATS(y, 1, 8);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++)
    ck_assert_int_eq(pthread_create(&threads[i], NULL, pull_on_thread, pullback), 0);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
  lt_pullback_release(pullback);
}

static lt_tensor *moved_and_back(lt_tensor *x) {
  return lt_to_device(cube(lt_to_device(x, lt_device_get("strict"))), lt_tensor_device(x));
}

SCOPED_TEST(a_gradient_crosses_devices) {
  ASSERT_FLOATS(gradient_of(moved_and_back, lt_to_device(FLOATS(1, 2), lt_device_get("cpu"))), 3,
                12);
}

SCOPED_TEST(misuse_is_an_error_that_ends_the_beginning) {
  lt_tensor *x = FLOATS(1, 2), *integers = INTEGERS(1), *stand_in, *gradient;
  ck_assert_int_ne(lt_gradients(sum_of(x), &gradient, 1), LT_OK);
  ASSERT_ERROR(LT_ERROR_STATE, "lt_gradients: no lt_grad_begin is open");
  ck_assert_int_ne(lt_grad_begin(&integers, 1, &stand_in), LT_OK);
  ASSERT_ERROR(LT_ERROR_DTYPE, "lt_grad_begin: argument 0 is int64");
  ASSERT_OK(lt_grad_begin(&x, 1, &stand_in));
  ck_assert_int_ne(lt_gradients(stand_in, &gradient, 1), LT_OK);
  ASSERT_ERROR(LT_ERROR_SHAPE, "the loss is float32 [2]");
  ASSERT_OK(lt_grad_begin(&x, 1, &stand_in));
  ck_assert_int_ne(lt_gradients(lt_add(stand_in, FLOATS(1, 2, 3)), &gradient, 1), LT_OK);
  ASSERT_ERROR(LT_ERROR_SHAPE, "lt_add: cannot broadcast");
  ck_assert_ptr_null(lt_grad_end(NULL, 0));
  ASSERT_ERROR(LT_ERROR_STATE, "lt_grad_end");

  ASSERT_OK(lt_grad_begin(&x, 1, &stand_in));
  lt_pullback *pullback = lt_grad_end(&stand_in, 1);
  ck_assert_int_ne(lt_pullback_run(pullback, &integers, 1, &gradient, 1), LT_OK);
  ASSERT_ERROR(LT_ERROR_SHAPE, "cotangent 0 is [1], and its result [2]");
  ck_assert_int_ne(lt_pullback_run(pullback, &x, 1, &gradient, 2), LT_OK);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "1 results and 1 arguments");
  lt_pullback_release(pullback);
}

static lt_tensor *half_stopped(lt_tensor *x) {
  lt_tensor *reversed = lt_flip(lt_stop_gradient(lt_flip(x, NULL, 0)), NULL, 0);
  return lt_add(lt_multiply(x, reversed), lt_relu(x));
}

SCOPED_TEST(a_gradient_is_the_same_inside_and_around_a_program) {
  ASSERT_FLOATS(gradient_of(half_stopped, FLOATS(-1, 0, 2)), -1, 0, 3);
  program = capture(half_stopped, FLOATS(9, 9, 9));
  ASSERT_FLOATS(gradient_of(run_program, FLOATS(-1, 0, 2)), -1, 0, 3);
  lt_program *inner = program;
  program = capture(run_program, FLOATS(9, 9, 9));
  lt_program_release(inner);
  ASSERT_FLOATS(run_program(FLOATS(-1, 0, 2)), 1, 0, 6);
  ASSERT_FLOATS(gradient_of(run_program, FLOATS(-1, 0, 2)), -1, 0, 3);
  lt_program_release(program);

  program = capture(slope_of_cube, FLOATS(9, 9));
  ASSERT_FLOATS(run_program(FLOATS(1, 2)), 3, 12);
  ASSERT_FLOATS(gradient_of(run_program, FLOATS(1, 2)), 6, 12);
  lt_program_trim(program);
  ASSERT_FLOATS(run_program(FLOATS(1, 2)), 3, 12);
  ck_assert_ptr_null(gradient_of(run_program, FLOATS(1, 2)));
  ASSERT_ERROR(LT_ERROR_STATE, "a trimmed program");
  lt_program_release(program);
}

static lt_tensor *total;

static lt_tensor *count_and_draw(lt_tensor *x) {
  if (lt_add_inplace(total, x) != LT_OK || lt_add_inplace(x, number(1)) != LT_OK) return NULL;
  return lt_random_uniform(SHAPE(2), 0, 1, LT_FLOAT32, NULL, NULL);
}

static lt_tensor *run_twice(lt_tensor *x) {
  lt_tensor *first = run_program(x);
  return lt_subtract(first, run_program(x));
}

SCOPED_TEST(a_program_inside_a_capture_writes_and_draws_on_each_run_of_that) {
  total = FLOATS(0, 0);
  lt_tensor *x = FLOATS(1, 10);
  lt_program *inner = program = capture(count_and_draw, x), *outer = capture(run_twice, x);
  ASSERT_FLOATS(total, 0, 0);
  lt_random_seed(5);
  lt_tensor *direct = run_twice(x);
  lt_program_release(inner);
  program = outer;
  lt_random_seed(5);
  ASSERT_FLOATS(lt_subtract(run_program(x), direct), 0, 0);
  ASSERT_FLOATS(lt_sign(lt_abs(direct)), 1, 1);
  ASSERT_FLOATS(total, 1 + 2 + 3 + 4, 10 + 11 + 12 + 13);
  ASSERT_FLOATS(x, 5, 14);
  lt_program_release(outer);
}

static int releases;

static void count_release(void *context) {
  releases += context == &releases;
}

/* The squares, and their sum. It refuses a negative number. */
static lt_status square_on_host(void *context, const lt_host_array *inputs,
                                const lt_host_array *outputs) {
  ck_assert(context == &releases && inputs->rank == 1 && outputs[1].rank == 0);
  const float *x = inputs->data;
  float *squares = outputs[0].data, *sum = outputs[1].data;
  *sum = 0;
  for (int64_t i = 0; i < inputs->shape[0]; i++) {
    if (x[i] < 0) return LT_ERROR_ARGUMENT;
    *sum += squares[i] = x[i] * x[i];
  }
  return LT_OK;
}

static lt_status pull_squares(void *context, lt_tensor *const *values, lt_tensor *const *cotangents,
                              lt_tensor **gradients) {
  (void)context;
  gradients[0] = lt_multiply(lt_add(values[0], values[0]), lt_add(cotangents[0], cotangents[1]));
  return LT_OK;
}

static lt_custom_op squares = {.size = sizeof squares,
                               .name = "squares",
                               .compute = square_on_host,
                               .gradient = pull_squares,
                               .context = &releases,
                               .release = count_release};

static lt_tensor *squares_plus_sum(lt_tensor *x) {
  lt_tensor *results[2], *shifted = lt_add(x, number(1));
  if (lt_host_step(&squares, &shifted, 1, (lt_tensor *[]){x, number(0)}, 2, results)) return NULL;
  return lt_add(results[0], results[1]);
}

static lt_tensor *slope_of_squares(lt_tensor *x) {
  return gradient_of(squares_plus_sum, x);
}

SCOPED_TEST(a_host_step_is_counted_differentiated_and_replayed) {
  ASSERT_FLOATS(squares_plus_sum(FLOATS(0, 1)), 6, 9);
  ASSERT_FLOATS(slope_of_squares(FLOATS(0, 1)), 6, 12);
  ASSERT_FLOATS(gradient_of(slope_of_squares, FLOATS(0, 1)), 6, 6);
  ck_assert(releases == 3 && lt_counter_value("fallback::squares") == 3);

  program = capture(squares_plus_sum, FLOATS(9, 9));
  lt_program_trim(program);
  ck_assert(releases == 3 && lt_counter_value("fallback::squares") == 3);
  ASSERT_FLOATS(run_program(FLOATS(0, 1)), 6, 9);
  lt_counters_clear();
  ck_assert_ptr_null(run_program(FLOATS(0, -5)));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_program_run: the host function of squares failed");
  ASSERT_FLOATS(run_program(FLOATS(1, 2)), 17, 22);
  ck_assert(lt_counter_value("fallback::squares") == 2 && lt_counter_value("NewPlans") == 0);
  ASSERT_FLOATS(gradient_of(run_program, FLOATS(0, 1)), 6, 12);
  ck_assert_int_ne(lt_program_save("unwritten", (const char *[]){"f"}, &program, 1, NULL, NULL), 0);
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "host step");
  lt_program_release(program);
  ck_assert_int_eq(releases, 4);
}

SCOPED_TEST(a_host_step_works_on_a_device_whose_memory_the_host_cannot_reach) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "strict"));
  ASSERT_FLOATS(squares_plus_sum(FLOATS(0, 1)), 6, 9);
  ASSERT_FLOATS(lt_linalg_solve(lt_reshape(FLOATS(0, 2, 4, 0), SHAPE(2, 2)), FLOATS(2, 8)), 2, 1);
}

static lt_status pull_wrongly(void *context, lt_tensor *const *values, lt_tensor *const *cotangents,
                              lt_tensor **gradients) {
  gradients[0] = context ? lt_add(values[0], FLOATS(1, 2, 3)) : lt_copy(cotangents[1]);
  return LT_OK;
}

static lt_custom_op custom = {.size = sizeof custom, .name = "mine"};

static lt_tensor *with_custom_rule(lt_tensor *x) {
  lt_tensor *outputs[] = {cube(x), number(0)};
  return lt_custom_gradient(&custom, &x, 1, NULL, 0, outputs, 2, outputs) ? NULL : outputs[0];
}

SCOPED_TEST(a_custom_rule_replaces_the_gradient_and_its_failures_name_the_op) {
  custom.gradient = pull_squares;
  ASSERT_FLOATS(with_custom_rule(FLOATS(1, 2)), 1, 8);
  ASSERT_FLOATS(gradient_of(with_custom_rule, FLOATS(1, 2)), 2, 4);
  custom.gradient = NULL;
  ck_assert_ptr_null(gradient_of(with_custom_rule, FLOATS(1, 2)));
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "lt_gradients: mine has no gradient");
  custom.gradient = pull_wrongly;
  ck_assert_ptr_null(gradient_of(with_custom_rule, FLOATS(1, 2)));
  ASSERT_ERROR(LT_ERROR_SHAPE, "in the gradient of mine: a gradient of [] does not fit");
  custom.context = &custom;
  ck_assert_ptr_null(gradient_of(with_custom_rule, FLOATS(1, 2)));
  ASSERT_ERROR(LT_ERROR_SHAPE, "the gradient of mine failed: lt_add: cannot broadcast");

  releases = 0;
  ck_assert_int_ne(lt_host_step(&squares, NULL, 0, NULL, 0, NULL), LT_OK);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_host_step: it needs at least one result");
  ck_assert_int_eq(releases, 1);
}
