/* A graph that starts while it is being recorded gives the values that it would have given. */
#include "graph/thread.h"
#include "runtime/level_zero.h"
#include "tests/scratch.h"
#include "tests/trust/trust.h"

#include <unistd.h>

enum { LAYERS = 64, ROWS = 16, WIDTH = 64, MODULUS = 11, PAUSE_MICROSECONDS = 200 };

/* Each layer is (x[order] @ weight * scale + 1) % MODULUS, which is exact in float32. */
static struct {
  float weights[LAYERS][WIDTH][WIDTH], x[ROWS][WIDTH], scale;
  int64_t order[ROWS];
  int depth;
} host = {.scale = 2, .depth = LAYERS};

static lt_tensor *weights[LAYERS];
static lt_tensor *held_x, *held_order; /* NULL: each step makes its own */

static bool begins_slowly;

/* Is called before each layer is recorded, if it is not NULL. */
static void (*before_layer)(int layer);

static void draw(float *values, size_t count, int limit) {
  static unsigned seed = 1;
  for (size_t i = 0; i < count; i++)
    values[i] = (float)(rand_r(&seed) % limit);
}

static lt_tensor *copy_weight(int layer) {
  return lt_from_host(host.weights[layer], LT_FLOAT32, SHAPE(WIDTH, WIDTH), NULL);
}

static lt_tensor *copy_x(void) {
  return lt_from_host(host.x, LT_FLOAT32, SHAPE(ROWS, WIDTH), NULL);
}

static lt_tensor *copy_order(void) {
  return lt_from_host(host.order, LT_INT64, SHAPE(ROWS), NULL);
}

static void compute_on_host(float result[ROWS][WIDTH]) {
  memcpy(result, host.x, sizeof host.x);
  for (int layer = 0; layer < host.depth; layer++) {
    float sums[ROWS][WIDTH] = {{0}};
    for (int row = 0; row < ROWS; row++)
      for (int k = 0; k < WIDTH; k++)
        for (int column = 0; column < WIDTH; column++)
          sums[row][column] += result[host.order[row]][k] * host.weights[layer][k][column];
    for (int row = 0; row < ROWS; row++)
      for (int column = 0; column < WIDTH; column++)
        result[row][column] = (float)((int)(sums[row][column] * host.scale + 1) % MODULUS);
  }
}

/* No launch is ready before the pause, and any is due after it. So the clock does not decide where
 * the first one falls. `x` is held: an update in place would end the head start. */
static lt_tensor *begin_slowly(lt_tensor *x) {
  x = lt_add(x, number(1));
  usleep(PAUSE_MICROSECONDS);
  return lt_subtract(x, number(1));
}

/* It pauses now and then, as a host that records slowly does. The caller releases the result. */
static lt_tensor *record(void) {
  if (lt_scope_begin() != LT_OK) return NULL;
  lt_tensor *x = held_x ? held_x : copy_x(), *order = held_order ? held_order : copy_order();
  for (int layer = 0; layer < host.depth; layer++) {
    if (__builtin_popcount(layer) == 1) usleep(PAUSE_MICROSECONDS);
    if (before_layer) before_layer(layer);
    if (layer == 0 && begins_slowly) x = begin_slowly(x);
    x = lt_multiply(lt_matmul(lt_take(x, order, 0), weights[layer]), number(host.scale));
    x = lt_remainder(lt_add(x, number(1)), number(MODULUS));
  }
  if (x) lt_scope_keep(x);
  lt_scope_end();
  return x;
}

static bool has_values(lt_tensor *result, float expected[ROWS][WIDTH]) {
  float actual[ROWS][WIDTH];
  bool is_equal = lt_to_host(result, actual, sizeof actual) == LT_OK;
  for (int i = 0; i < ROWS * WIDTH && is_equal; i++)
    is_equal = actual[i / WIDTH][i % WIDTH] == expected[i / WIDTH][i % WIDTH];
  lt_release(result);
  return is_equal;
}

static bool is_right(lt_tensor *result) {
  float expected[ROWS][WIDTH];
  compute_on_host(expected);
  return has_values(result, expected);
}

static void run_steps(int count) {
  for (int step = 0; step < count; step++) {
    draw(*host.x, ROWS * WIDTH, MODULUS);
    REQUIRE(is_right(record()));
  }
}

/* After it, the next step is expected. */
static void warm_up(void) {
  ASSERT_OK(lt_setting_set("LT_NUM_THREADS", "3"));
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  for (int row = 0; row < ROWS; row++)
    host.order[row] = (5 * row + 3) % ROWS;
  for (int layer = 0; layer < LAYERS; layer++) {
    draw(*host.weights[layer], WIDTH * WIDTH, 3);
    weights[layer] = copy_weight(layer);
  }
  /* The pool's workers start with the first launch that has work for them. */
  lt_scope_begin();
  ck_assert_float_eq(value_of(sum_of(lt_ones(SHAPE(1 << 22), LT_FLOAT32, NULL))), 1 << 22);
  lt_scope_end();
  run_steps(2);
}

#define ASSERT_HITS_AND_MISSES(hits, misses)                                                       \
  do {                                                                                             \
    ck_assert_int_eq(lt_counter_value("HeadStarts"), hits);                                        \
    ck_assert_int_eq(lt_counter_value("HeadStartMisses"), misses);                                 \
  } while (0)

TEST(a_graph_gets_a_head_start_from_its_third_run_whatever_its_inputs_and_scalars) {
  warm_up();
  ASSERT_HITS_AND_MISSES(0, 0);
  for (int step = 0; step < 4; step++) {
    host.scale = (float)(2 + step);
    host.order[step] = 0;
    run_steps(1);
  }
  ASSERT_HITS_AND_MISSES(4, 0);
}

TEST(a_head_start_changes_no_other_counter_and_keeps_no_memory) {
  static const char *const names[] = {"KernelLaunches", "AllocatedBytes", "KeptHits",
                                      "CachedCompile", "NewPlans"};
  int64_t counts[2][COUNT_OF(names)], live[2];
  warm_up();
  for (int is_on = 1; is_on >= 0; is_on--) {
    ASSERT_OK(lt_setting_set("LT_HEAD_START", is_on ? "on" : "off"));
    lt_counters_clear();
    run_steps(2);
    ASSERT_HITS_AND_MISSES(is_on ? 2 : 0, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
      counts[is_on][i] = lt_counter_value(names[i]);
    live[is_on] = live_bytes();
  }
  ck_assert_mem_eq(counts[0], counts[1], sizeof counts[0]);
  ck_assert_int_eq(live[0], live[1]);
}

static const char *const ruling_out[][2] = {
    {"LT_NUM_THREADS", "1"}, {"LT_MEMORY_LIMIT", "1000000000"}, {"LT_PROFILE", "on"}};

TEST_EACH(some_settings_rule_out_a_head_start, COUNT_OF(ruling_out)) {
  warm_up();
  ASSERT_OK(lt_setting_set(ruling_out[_i][0], ruling_out[_i][1]));
  run_steps(3);
  ASSERT_HITS_AND_MISSES(0, 0);
}

static void write_weight(int layer) {
  lt_scope_begin();
  draw(*host.weights[layer], WIDTH, 3);
  ASSERT_OK(lt_assign(slice(weights[layer], 0, 1), slice(copy_weight(layer), 0, 1)));
  ASSERT_OK(lt_eval(&weights[layer], 1));
  lt_scope_end();
}

static void write_weight_that_is_to_come(int layer) {
  if (layer == LAYERS / 2) write_weight(layer + 1);
}

TEST(a_head_start_sees_writes_to_weights) {
  warm_up();
  run_steps(1);
  write_weight(0);
  run_steps(1);
  before_layer = write_weight_that_is_to_come;
  run_steps(3);
  ASSERT_HITS_AND_MISSES(5, 0);
}

TEST(a_write_after_the_recording_does_not_reach_it) {
  warm_up();
  float expected[ROWS][WIDTH];
  compute_on_host(expected);
  lt_tensor *result = record();
  write_weight(LAYERS - 8);
  ck_assert(has_values(result, expected));
}

TEST(borrowed_memory_is_read_only_by_the_real_run) {
  warm_up();
  enum { BORROWED = 5 };
  lt_release(weights[BORROWED]);
  weights[BORROWED] = lt_borrow_host(host.weights[BORROWED], LT_FLOAT32, (int64_t[]){WIDTH, WIDTH},
                                     NULL, 2, NULL, NULL);
  lt_tensor *result = record();
  draw(*host.weights[BORROWED], WIDTH * WIDTH, 3);
  ck_assert(is_right(result));
  ASSERT_HITS_AND_MISSES(1, 0);
}

TEST(a_graph_with_the_same_start_and_other_inputs_is_a_miss) {
  warm_up();
  float expected[ROWS][WIDTH];
  compute_on_host(expected);
  lt_tensor *first = record();
  run_steps(1);
  ASSERT_HITS_AND_MISSES(0, 1);
  ck_assert(has_values(first, expected));
}

TEST(a_graph_with_the_same_inputs_and_another_scalar_is_a_miss) {
  warm_up();
  held_x = copy_x();
  held_order = copy_order();
  thread_free_workbench(thread_current);
  for (int step = 0; step < 2; step++)
    ck_assert(is_right(record()));
  lt_tensor *first = record();
  host.scale++;
  ck_assert(is_right(record()));
  ASSERT_HITS_AND_MISSES(0, 1);
  lt_release(first);
}

TEST(a_miss_makes_the_next_head_start_wait) {
  warm_up();
  host.depth--;
  run_steps(10);
  ASSERT_HITS_AND_MISSES(0, 1);
  run_steps(10);
  ck_assert_int_gt(lt_counter_value("HeadStarts"), 0);
}

static void mirror_weight(int layer) {
  if (layer != 4) return;
  ASSERT_OK(lt_subtract_out(number(2), weights[layer], weights[layer]));
  for (int i = 0; i < WIDTH * WIDTH; i++)
    host.weights[layer][i / WIDTH][i % WIDTH] = 2 - host.weights[layer][i / WIDTH][i % WIDTH];
}

TEST(a_miss_does_not_repeat_an_update_in_place) {
  before_layer = mirror_weight;
  warm_up();
  run_steps(3);
  host.depth--;
  run_steps(2);
  ck_assert_int_gt(lt_counter_value("HeadStarts"), 0);
  ck_assert_int_eq(lt_counter_value("HeadStartMisses"), 1);
}

TEST(dropping_the_result_frees_what_its_head_start_took) {
  warm_up();
  int64_t live = live_bytes();
  lt_tensor *result = record();
  ck_assert_int_gt(live_bytes(), live + (int64_t)(sizeof host.x + sizeof host.order));
  lt_release(result);
  ck_assert_int_eq(live_bytes(), live);
  ASSERT_HITS_AND_MISSES(0, 1);
  write_weight(LAYERS - 8);
  run_steps(1);
}

TEST(a_trim_ends_a_head_start) {
  warm_up();
  run_steps(1);
  lt_tensor *result = record();
  int64_t live = live_bytes();
  ASSERT_OK(lt_device_trim(NULL));
  ck_assert_int_lt(live_bytes(), live);
  ck_assert(is_right(result));
  ASSERT_HITS_AND_MISSES(1, 1);
}

static void note_release(void *is_released) {
  *(bool *)is_released = true;
}

TEST(a_wait_covers_early_reads_of_frozen_memory) {
  warm_up();
  enum { FROZEN = LAYERS - 8 };
  bool is_released = false;
  lt_release(weights[FROZEN]);
  weights[FROZEN] = lt_borrow_host(host.weights[FROZEN], LT_FLOAT32, (int64_t[]){WIDTH, WIDTH},
                                   NULL, 2, note_release, &is_released);
  ASSERT_OK(lt_freeze(weights[FROZEN]));
  lt_release(record());
  lt_release(weights[FROZEN]);
  ASSERT_OK(lt_wait());
  ck_assert(is_released);
  ASSERT_HITS_AND_MISSES(0, 1);
}

TEST(a_bad_index_in_an_early_launch_is_reported) {
  warm_up();
  host.order[3] = 1 << 30;
  lt_tensor *result = record();
  ck_assert_int_eq(lt_to_host(result, host.x, sizeof host.x), LT_ERROR_INDEX);
  ASSERT_ERROR(LT_ERROR_INDEX, "lt_take");
  lt_release(result);
  host.order[3] = 0;
  run_steps(1);
  ASSERT_HITS_AND_MISSES(2, 0);
}

/* Softmaxes, with a scatter after `lead` of them. With `is_decoy`, it ends with a scatter into a
 * far taller tensor, whose offsets have the same form. */
static lt_tensor *record_scatter(int lead, bool is_decoy) {
  enum { SOFTMAXES = 80, TALL = 1 << 28 };
  lt_scope_begin();
  for (int row = 0; row < ROWS; row++)
    host.order[row] = is_decoy ? TALL - 1 : row;
  lt_tensor *x = lt_from_host(host.weights, LT_FLOAT32, SHAPE(ROWS, 32 * WIDTH), NULL), *values = x;
  lt_tensor *rows =
      lt_broadcast_to(lt_reshape(copy_order(), SHAPE(ROWS, 1)), SHAPE(ROWS, 32 * WIDTH));
  for (int i = 0; i < (is_decoy ? lead + 1 : SOFTMAXES); i++) {
    usleep(PAUSE_MICROSECONDS);
    x = lt_softmax(x, i % 2);
    if (i != lead) continue;
    usleep(PAUSE_MICROSECONDS);
    lt_tensor *target = is_decoy ? lt_zeros(SHAPE(TALL, 32 * WIDTH), LT_FLOAT32, NULL) : x;
    x = lt_scatter_add(target, rows, values, 0);
  }
  return end_scope_with(x);
}

/* Some lead makes the scatter the launch that fills a batch. */
TEST(offsets_for_another_tensor_launch_no_scatter) {
  warm_up();
  for (int lead = 0; lead < 8; lead++) {
    thread_free_workbench(thread_current);
    for (int step = 0; step < 3; step++) {
      lt_tensor *result = record_scatter(lead, false);
      ASSERT_OK(lt_eval(&result, 1));
      lt_release(result);
    }
    lt_release(record_scatter(lead, true));
    usleep(10 * PAUSE_MICROSECONDS);
  }
  ck_assert_int_eq(lt_counter_value("HeadStarts"), 8);
}

TEST(a_timed_wait_takes_a_head_start_over) {
  warm_up();
  lt_tensor *result = record();
  for (bool is_done = false; !is_done;)
    ASSERT_OK(lt_wait_for(result, 1000, &is_done));
  ck_assert(is_right(result));
  ASSERT_HITS_AND_MISSES(1, 0);
}

static lt_tensor *handed_over;

static void *record_after_warming_up(void *unused) {
  run_steps(2);
  handed_over = record();
  return unused;
}

static void *read_handed_over(void *unused) {
  REQUIRE(is_right(handed_over));
  return unused;
}

TEST(a_thread_may_exit_during_a_head_start_or_leave_the_run_to_another) {
  warm_up();
  int64_t live = live_bytes();
  run_threads(1, record_after_warming_up);
  read_handed_over(NULL);
  ck_assert_int_eq(live_bytes(), live);

  record_after_warming_up(NULL);
  run_threads(1, read_handed_over);
  run_steps(1);
  ck_assert_int_eq(live_bytes(), live);
}

FORKING_TEST(both_sides_of_a_fork_finish_a_head_start) {
  warm_up();
  for (int i = 0; i < 3; i++) {
    lt_tensor *result = record();
    pid_t child = fork();
    if (child == 0) _exit(is_right(result) && is_right(record()) ? 0 : 1);
    ck_assert_int_eq(exit_code_of(child), 0);
    ck_assert(is_right(result));
  }
  ASSERT_HITS_AND_MISSES(3, 0);
}

static int64_t fail_call(int64_t count) {
  return level_zero_fail_after(count, ZE_RESULT_ERROR_UNKNOWN);
}

static int64_t (*fail_after)(int64_t count), failing_count;
static bool was_reached;

static void fail_in_first_layers(int layer) {
  if (layer == 0) fail_after(failing_count);
  if (layer == 2) was_reached = fail_after(-1) == -1;
}

/* Only the recording's own allocations may show a failure, and a poll's shows at the next wait. */
TEST_EACH(any_allocation_or_call_of_a_head_start_may_fail, 2) {
  warm_up();
  held_x = copy_x();
  begins_slowly = true;
  fail_after = _i ? fail_call : memory_fail_after;
  float expected[ROWS][WIDTH];
  compute_on_host(expected);
  int hidden = 0;
  for (was_reached = true; was_reached; failing_count++) {
    thread_free_workbench(thread_current);
    for (int step = 0; step < 2; step++)
      REQUIRE(has_values(record(), expected));
    before_layer = fail_in_first_layers;
    lt_tensor *result = record();
    before_layer = NULL;
    REQUIRE(result ? lt_last_status() == LT_OK : fail_after == memory_fail_after);
    if (result && lt_eval(&result, 1) != LT_OK) ASSERT_ERROR(LT_ERROR_DEVICE, "zeEventQueryStatus");
    REQUIRE(!result || has_values(result, expected));
    hidden += result && was_reached;
    lt_clear_error();
  }
  ck_assert_int_gt(hidden, 1);
}
