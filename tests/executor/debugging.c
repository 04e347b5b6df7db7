/* The explain mode, the graph as text, and the switches that watch each op. */
#include "tests/tensors.h"

#include <math.h>

static char lines[8192];

static void collect(const char *topic, const char *message, void *context) {
  (void)topic, (void)context;
  snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%s\n", message);
}

static void start_explaining(const char *label) {
  ASSERT_OK(lt_setting_set("LT_LOG", "explain"));
  lt_log_set_callback(collect, NULL);
  ASSERT_OK(lt_label_push(label));
}

static void step(lt_tensor *x, lt_tensor *(*activation)(lt_tensor *)) {
  ASSERT_OK(lt_scope_begin());
  lt_tensor *y = end_scope_with(activation(lt_multiply(lt_ones_like(x, 0, NULL), lt_add(x, x))));
  ASSERT_OK(lt_eval(&y, 1));
}

SCOPED_TEST(a_repeated_step_is_not_explained) {
  step(FLOATS(1, 2), lt_tanh);
  start_explaining("train");
  step(FLOATS(3, 4), lt_tanh);
  ck_assert_str_eq(lines, "");
}

SCOPED_TEST(a_new_shape_is_explained) {
  step(FLOATS(1, 2), lt_tanh);
  ASSERT_FLOATS(sum_of(FLOATS(1, 2, 3)), 6);
  start_explaining("train");
  ASSERT_OK(lt_label_push("batch\n7"));
  step(FLOATS(1, 2, 3), lt_tanh);
  ASSERT_CONTAINS(lines, "input 0 was float32 [2], is now float32 [3]; in train > batch 7\n");
  ck_assert_ptr_eq(strchr(lines, '\n'), strrchr(lines, '\n'));
}

SCOPED_TEST(a_new_dtype_is_explained) {
  step(FLOATS(1, 2), lt_tanh);
  start_explaining("train");
  ASSERT_OK(lt_label_push("gone"));
  ASSERT_OK(lt_label_pop());
  step(VECTOR(uint16_t, LT_FLOAT16, 0, 0), lt_tanh);
  ASSERT_CONTAINS(lines, "input 0 was float32 [2], is now float16 [2]; in train\n");
}

SCOPED_TEST(a_branch_is_explained) {
  step(FLOATS(1, 2), lt_tanh);
  start_explaining("train");
  step(FLOATS(1, 2), lt_exp);
  ASSERT_CONTAINS(lines, "was tanh from lt_tanh, is now exp from lt_exp; in train\n");
}

SCOPED_TEST(the_nearest_graph_is_the_one_with_the_most_ops_in_common) {
  lt_tensor *single = FLOATS(1, 2), *half = VECTOR(uint16_t, LT_FLOAT16, 0, 0);
  ASSERT_FLOATS(sum_of(lt_add(single, single)), 6);
  ASSERT_FLOATS(sum_of(lt_add(half, single)), 3);
  start_explaining("train");
  ASSERT_FLOATS(lt_negative(sum_of(lt_add(single, single))), -6);
  ASSERT_CONTAINS(lines, "was the end of the graph, is now negate from lt_negative");
}

static void locate(char *buffer, size_t capacity, void *line) {
  snprintf(buffer, capacity, "model.py:%d", *(int *)line);
}

SCOPED_TEST(a_hidden_read_is_explained_with_the_place_that_the_host_gives) {
  start_explaining("train");
  lt_location_set_callback(locate, &(int){12});
  ck_assert_ptr_nonnull(lt_unique_values(FLOATS(1, 1)));
  ASSERT_CONTAINS(lines, "forced sync by lt_unique_values");
  ASSERT_FLOATS(lt_negative(FLOATS(1)), -1);
  ASSERT_CONTAINS(lines, "float32 [1], pending from lt_negative; in train; at model.py:12\n");
}

SCOPED_TEST(a_fallback_is_counted_and_explained) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "strict"));
  lt_tensor *x = VECTOR(double, LT_FLOAT64, 4);
  start_explaining("train");
  ck_assert_ptr_nonnull(lt_sqrt(x));
  ck_assert_ptr_nonnull(lt_sqrt(FLOATS(4)));
  ck_assert_str_eq(lines, "fallback of lt_sqrt to the host: strict:0 has no float64; in train\n");
  ck_assert_int_eq(lt_counter_value("fallback::sqrt"), 1);
}

SCOPED_TEST(describing_a_graph_shows_its_kernels_and_runs_nothing) {
  lt_tensor *y = lt_exp(lt_add(FLOATS(1, 2), number(0.5)));
  ASSERT_OK(lt_graph_describe(&y, 1, LT_GRAPH_TEXT, lines, sizeof lines, NULL));
  ASSERT_CONTAINS(lines, "%1 = scalar 0.5 : float32 [2], from lt_add\n");
  ASSERT_CONTAINS(lines, "%3 = exp %2 : float32 [2], from lt_exp, stored\n");
  ASSERT_CONTAINS(lines, "kernel 0: ");
  ASSERT_OK(lt_graph_describe(&y, 1, LT_GRAPH_DOT, lines, sizeof lines, NULL));
  ASSERT_CONTAINS(lines, "subgraph cluster_0_0");
  ASSERT_CONTAINS(lines, "n2 -> n3;");
  ck_assert(lt_tensor_is_pending(y) && lt_counter_value("KernelCompiles") == 0);
}

SCOPED_TEST(in_eager_mode_each_op_runs_alone_and_reports_its_own_fault) {
  ASSERT_OK(lt_setting_set("LT_EAGER", "1"));
  lt_tensor *x = lt_negative(lt_add(FLOATS(1, 2), number(1)));
  ck_assert(!lt_tensor_is_pending(x) && lt_counter_value("KernelLaunches") == 2);
  ASSERT_OK(lt_assign(slice(x, 0, 1), number(5)));
  ck_assert(!lt_tensor_is_pending(x));
  ck_assert_ptr_null(lt_take(x, INTEGERS(2), 0));
  ck_assert_str_eq(lt_last_error(), "lt_take: an index is out of range: 2, for an extent of 2");
  ASSERT_FLOATS(x, 5, -3);
}

SCOPED_TEST(the_first_op_to_produce_a_nan_fails) {
  ASSERT_OK(lt_setting_set("LT_CHECK_NAN", "1"));
  ck_assert_ptr_nonnull(lt_exp(FLOATS(NAN)));
  ck_assert_ptr_null(lt_exp(lt_log(lt_subtract(FLOATS(3, 1), number(2)))));
  ASSERT_ERROR(LT_ERROR_NAN, "lt_log: produced a NaN, at element 1 of its float32 [2] result");
  ASSERT_OK(lt_label_push("loss"));
  ck_assert_ptr_null(lt_log(FLOATS(-1)));
  ASSERT_ERROR(LT_ERROR_NAN, "float32 [1] result; in loss");
}
