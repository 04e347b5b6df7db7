/* Graphs that grow with no sync. */
#include "tests/tensors.h"

#include <pthread.h>

static lt_tensor *advance(lt_tensor *x, lt_tensor *(*op)(lt_tensor *, lt_tensor *), lt_tensor *y) {
  lt_tensor *next = op(x, y);
  lt_release(x);
  return next;
}

static void *add_and_drop_long_chains(void *result) {
  lt_tensor *one = number(1), *x = FLOATS(0), *stand_in;
  for (int i = 0; i < 300000; i++)
    x = advance(x, lt_add, one);
  lt_to_host(x, result, sizeof(float));
  lt_capture_begin(&x, 1, &stand_in); /* under which nothing is cut */
  for (int i = 0; i < 300000; i++)
    stand_in = advance(stand_in, lt_add, one);
  lt_capture_cancel();
  lt_release(stand_in);
  lt_release(x);
  lt_release(one);
  return NULL;
}

TEST(long_chains_need_little_stack) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 256 << 10);
  pthread_t thread;
  float sum = 0;
  ck_assert_int_eq(pthread_create(&thread, &small_stack, add_and_drop_long_chains, &sum), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&small_stack);
  ck_assert_float_eq(sum, 300000);
}

TEST(a_loop_is_cut_at_the_same_place_each_time) {
  lt_tensor *(*const body[])(lt_tensor *, lt_tensor *) = {
      lt_add, lt_multiply, lt_maximum, lt_add, lt_subtract, lt_multiply, lt_maximum};
  lt_tensor *one = FLOATS(1), *x = FLOATS(0);
  for (int i = 0; i < 7 * 30000; i++)
    x = advance(x, body[i % 7], one);
  ck_assert_int_ge(lt_counter_value("GraphCuts"), 10);
  ck_assert_int_le(lt_counter_value("NewPlans"), 2);
  ASSERT_FLOATS(x, 30000);
  lt_release(x);
  lt_release(one);
}

TEST(results_that_are_dropped_cause_no_cut) {
  lt_tensor *x = FLOATS(1), *pending = lt_negative(x);
  for (int i = 0; i < 100000; i++)
    lt_release(lt_add(pending, x));
  ck_assert_int_eq(lt_counter_value("KernelLaunches"), 0);
  lt_release(pending);
  lt_release(x);
}

TEST(a_graph_that_piles_up_inputs_is_cut) {
  enum { BYTES = 8 << 20, STEPS = 100 };
  static const char batch[BYTES] = {1};
  lt_tensor *sum = lt_zeros(SHAPE(BYTES), LT_INT8, NULL);
  for (int i = 0; i < STEPS; i++) {
    lt_tensor *input = lt_from_host(batch, LT_INT8, SHAPE(BYTES), NULL);
    sum = advance(sum, lt_add, input);
    lt_release(input);
  }
  ck_assert_ptr_nonnull(sum);
  ck_assert_int_lt(lt_device_query(NULL, LT_DEVICE_MEMORY_PEAK), (int64_t)BYTES * STEPS / 2);
  lt_release(sum);
}

/* Each node is used twice, so the graph weighs far more than its count of nodes. */
static void *record_shared_nodes(void *x) {
  for (int i = 0; i < 300; i++)
    lt_maximum_out(x, x, x);
  return NULL;
}

TEST(steps_that_several_threads_record_in_turn_are_not_cut) {
  lt_tensor *x = FLOATS(1);
  for (int step = 0; step < 100; step++) {
    pthread_t backward;
    record_shared_nodes(x);
    ck_assert_int_eq(pthread_create(&backward, NULL, record_shared_nodes, x), 0);
    pthread_join(backward, NULL);
    record_shared_nodes(x);
    ASSERT_OK(lt_sync());
  }
  ck_assert_int_eq(lt_counter_value("GraphCuts"), 0);
  ck_assert_int_eq(lt_counter_value("NewPlans"), 1);
  lt_release(x);
}
