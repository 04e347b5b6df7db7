/* Fails the Nth allocation, or the Nth Level Zero call, of a mixed workload, for every N.
 *
 * The workload repeats a call that fails, and its results must still be right. So a failure has
 * changed no tensor, and has let the next call work. LeakSanitizer sees what the host leaks. */
#include "api/dlpack.h"
#include "executor/plan_cache.h"
#include "runtime/level_zero.h"
#include "support/integers.h"
#include "tests/scratch.h"
#include "tests/trust/trust.h"

static int failures;

static void note_failure(const char *call) {
  lt_status status = lt_last_status();
  ck_assert_msg(status == LT_ERROR_MEMORY || status == LT_ERROR_DEVICE, "%s: %d, %s", call, status,
                lt_last_error());
  ck_assert_msg(strncmp(lt_last_error(), "lt_", 3) == 0, "%s: %s", call, lt_last_error());
  ck_assert_msg(++failures == 1, "%s failed again: %s", call, lt_last_error());
  lt_clear_error();
}

#define RETRY(succeeds)                                                                            \
  while (!(succeeds))                                                                              \
  note_failure(#succeeds)

static void expect(lt_tensor *tensor, float first, float second) {
  float values[2];
  RETRY(lt_to_host(tensor, values, sizeof values) == LT_OK);
  ck_assert_msg(values[0] == first && values[1] == second, "%g %g, not %g %g", values[0], values[1],
                first, second);
}

static void compute_and_write_in_place(void) {
  lt_tensor *x, *row, *column, *product, *taken, *values, *indices;
  RETRY(x = lt_from_host((float[]){1, 2, 3, 4}, LT_FLOAT32, SHAPE(2, 2), NULL));
  RETRY(row = lt_select(x, 0, 1));
  RETRY(column = lt_select(x, 1, 0));
  RETRY(product = lt_select(lt_matmul(x, x), 0, 0));
  RETRY(lt_add_inplace(row, number(10)) == LT_OK);
  RETRY(lt_sync() == LT_OK);
  RETRY(taken = lt_take(column, INTEGERS(1, 0), 0));
  RETRY(lt_topk(row, 2, 0, true, &values, &indices) == LT_OK);
  RETRY(lt_multiply_inplace(x, number(2)) == LT_OK);
  RETRY(lt_eval((lt_tensor *[]){x, taken, values}, 3) == LT_OK);
  RETRY(lt_wait() == LT_OK);
  expect(product, 7, 10);
  expect(taken, 13, 1);
  expect(values, 14, 13);
  expect(column, 2, 26);
  RETRY(values = lt_unique_values(lt_concat((lt_tensor *[]){taken, taken}, 2, 0)));
  expect(values, 1, 13);
}

static lt_program *capture_step(lt_tensor *argument, lt_tensor *held) {
  lt_tensor *stand_in;
  if (lt_capture_begin(&argument, 1, &stand_in) != LT_OK) return NULL;
  lt_tensor *result = lt_add_inplace(stand_in, held) == LT_OK ? lt_negative(stand_in) : NULL;
  return lt_capture_end(&result, 1);
}

static void replay(void) {
  lt_tensor *x, *before, *held, *result;
  lt_program *program;
  RETRY(x = FLOATS(1, 2));
  RETRY(before = lt_copy(x));
  RETRY(held = lt_negative(FLOATS(-10, -20)));
  RETRY(program = capture_step(x, held));
  for (int i = 0; i < 2; i++)
    RETRY(lt_program_run(program, &x, 1, &result, 1) == LT_OK);
  lt_program_release(program);
  expect(result, -21, -42);
  expect(x, 21, 42);
  expect(before, 1, 2);
}

static void exchange(void) {
  lt_tensor *x, *imported;
  struct DLManagedTensorVersioned *export;
  size_t length;
  RETRY(lt_label_push("exchange") == LT_OK);
  RETRY(x = lt_negative(lt_from_host_strided((float[]){1, 0, 2}, LT_FLOAT32, (int64_t[]){2},
                                             (int64_t[]){8}, 1, false, NULL)));
  RETRY(lt_graph_describe(&x, 1, LT_GRAPH_DOT, NULL, 0, &length) == LT_OK);
  RETRY(export = lt_to_dlpack(x, LT_COPY_IF_NEEDED));
  RETRY(imported = lt_from_dlpack(export, LT_COPY_NEVER, NULL));
  RETRY(x = lt_to_device(imported, NULL));
  expect(x, -1, -2);
}

static lt_program *load(const char *path) {
  lt_file *file = lt_file_open(path);
  lt_program *program = lt_file_program(file, "step", NULL, LT_LOAD_NATIVE_CODE);
  lt_file_close(file);
  return program;
}

static void save_and_load(void) {
  const char *path = scratch_path("step.lt");
  lt_tensor *x, *held, *result;
  lt_program *program;
  RETRY(x = FLOATS(1, 2));
  RETRY(held = FLOATS(10, 20));
  RETRY(program = capture_step(x, held));
  RETRY(lt_program_save(path, (const char *[]){"step"}, &program, 1, NULL, "native") == LT_OK);
  lt_program_release(program);
  RETRY(program = load(path));
  RETRY(lt_program_run(program, &x, 1, &result, 1) == LT_OK);
  lt_program_release(program);
  expect(result, -11, -22);
}

static lt_status copy_on_host(void *context, const lt_host_array *inputs,
                              const lt_host_array *outputs) {
  (void)context;
  memcpy(outputs->data, inputs->data, 2 * sizeof(float));
  return LT_OK;
}

static lt_status pass_gradient(void *context, lt_tensor *const *values,
                               lt_tensor *const *cotangents, lt_tensor **gradients) {
  (void)context, (void)values;
  gradients[0] = lt_copy(cotangents[0]);
  return LT_OK;
}

static lt_program *capture_host_step(lt_tensor *argument) {
  lt_custom_op op = {sizeof op, "copy", copy_on_host, pass_gradient};
  lt_tensor *stand_in, *result = NULL;
  if (lt_capture_begin(&argument, 1, &stand_in) != LT_OK) return NULL;
  lt_tensor *square = lt_multiply(lt_relu(stand_in), lt_stop_gradient(stand_in));
  lt_host_step(&op, &square, 1, &stand_in, 1, &result);
  return lt_capture_end(&result, 1);
}

static lt_tensor *gradient_through(lt_program *program, lt_tensor *argument) {
  lt_tensor *x, *y = NULL, *gradient = NULL;
  if (lt_grad_begin(&argument, 1, &x) != LT_OK) return NULL;
  lt_checkpoint_begin();
  lt_program_run(program, &x, 1, &y, 1);
  lt_checkpoint_end();
  lt_gradients(lt_add(sum_of(y), lt_select(y, 0, 1)), &gradient, 1);
  return gradient;
}

static void differentiate(void) {
  lt_tensor *x, *gradient;
  lt_program *program;
  RETRY(x = FLOATS(3, 5));
  RETRY(program = capture_host_step(x));
  RETRY(gradient = gradient_through(program, x));
  lt_program_release(program);
  expect(gradient, 3, 10);
}

static void (*const parts[])(void) = {compute_and_write_in_place, replay, exchange, save_and_load,
                                      differentiate};
static void (*part)(void);

/* On a thread of its own, so that it has no spare blocks and all of its state is allocated anew. */
static void *run_part(void *unused) {
  RETRY(lt_scope_begin() == LT_OK);
  part();
  ASSERT_OK(lt_scope_end());
  return unused;
}

static int64_t fail_allocation(int64_t count) {
  return memory_fail_after(count);
}

static int64_t fail_call(int64_t count) {
  return level_zero_fail_after(count, ZE_RESULT_ERROR_UNKNOWN);
}

/* Whether the workload got as far as the failure. */
static bool run_failing(int64_t (*fail_after)(int64_t), int64_t count) {
  failures = 0;
  fail_after(count);
  run_threads(1, run_part);
  bool was_reached = fail_after(-1) == -1;
  compiled_clear();
  ck_assert_int_eq(live_bytes(), 0);
  return was_reached;
}

static void sweep(int row, int64_t (*fail_after)(int64_t)) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", row % 2 ? "strict" : "cpu"));
  part = parts[row / 2];
  run_threads(1, run_part);
  int reported = 0;
  for (int64_t count = 0; run_failing(fail_after, count); count++)
    reported += failures;
  ck_assert_int_gt(reported, 5);
}

TEST_EACH(any_allocation_may_fail, 2 * COUNT_OF(parts)) {
  sweep(_i, fail_allocation);
}

TEST_EACH(any_level_zero_call_may_fail, 2 * COUNT_OF(parts)) {
  sweep(_i, fail_call);
}

static void negate(void) {
  lt_tensor *x;
  RETRY(x = lt_negative(FLOATS(1, 2)));
  expect(x, -1, -2);
}

/* The child has yet to find its device and to compile. */
TEST(any_allocation_of_a_first_use_may_fail) {
  enum { FAILURE_NOT_REACHED = 7 };
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  part = negate;
  int64_t count = 0;
  for (int code = 0; code != FAILURE_NOT_REACHED; count++) {
    pid_t child = fork();
    if (child == 0) exit(run_failing(fail_allocation, count) ? 0 : FAILURE_NOT_REACHED);
    code = exit_code_of(child);
    ck_assert_msg(code == 0 || code == FAILURE_NOT_REACHED, "allocation %d: code %d", (int)count,
                  code);
  }
  ck_assert_int_gt(count, 10);
}

SCOPED_TEST(running_out_of_device_memory_names_the_op_and_loses_nothing) {
  ASSERT_OK(lt_setting_set("LT_MEMORY_LIMIT", "1000000"));
  lt_tensor *x = FLOATS(1, 2), *large = lt_ones(SHAPE(1 << 20), LT_FLOAT32, NULL);
  ASSERT_OK(lt_add_inplace(x, x));
  ck_assert_int_eq(lt_sync(), LT_ERROR_MEMORY);
  ASSERT_ERROR(LT_ERROR_MEMORY, "lt_ones");
  ASSERT_FLOATS(x, 2, 4);
  ASSERT_OK(lt_setting_set("LT_MEMORY_LIMIT", NULL));
  ASSERT_OK(lt_sync());
  ASSERT_FLOATS(slice(large, 5, 6), 1);
}
